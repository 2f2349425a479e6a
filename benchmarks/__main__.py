"""python -m benchmarks [SUITE ...]"""

import importlib
import os
import sys

from benchmarks.harness import DATA, machine

QUICK = ["engine", "dropins", "korean", "classifiers", "scale"]
SLOW = ["vectors", "neural"]

if __name__ == "__main__":
    os.environ.setdefault("KERAS_BACKEND", "torch")
    suites = sys.argv[1:] or QUICK
    if not set(suites) <= {*QUICK, *SLOW}:
        sys.exit(f"The suites are: {' '.join(QUICK + SLOW)}")
    if not DATA.is_dir():
        sys.exit(f"There is no {DATA}. Set LEXARRAY_DATA to the folder of corpora that docs/benchmarks.md describes.")
    print(machine())
    for suite in suites:
        print(f"\n## {suite}", flush=True)
        importlib.import_module(f"benchmarks.{suite}").run()
