"""python -m benchmarks [SUITE ...]"""

import os
import subprocess
import sys

from benchmarks.harness import DATA, ROOT, machine

QUICK = [
    "engine",
    "cores",
    "dropins",
    "files",
    "korean",
    "new_words",
    "subwords",
    "inputs",
    "passages",
    "classifiers",
    "duplicates",
    "embedders",
    "search",
    "scale",
]
SLOW = ["unlabeled", "vectors", "neural", "many_classes", "korean_vectors", "shards"]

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
        # A process each: Dask, for one, leaves thread limits in the environment.
        subprocess.run([sys.executable, "-c", f"from benchmarks.{suite} import run; run()"], cwd=ROOT, check=True)
