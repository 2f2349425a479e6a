"""python tools/fuzz.py TARGET [libFuzzer's options]; see tools/fuzz.sh."""

import sys
from pathlib import Path

import atheris

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
with atheris.instrument_imports(include=["lexarray"]):
    import fuzz_targets

target, seeds = fuzz_targets.TARGETS[sys.argv[1]]
corpus = ROOT / "build" / "fuzz" / sys.argv[1]
corpus.mkdir(parents=True, exist_ok=True)
for at, seed in enumerate(seeds()):
    (corpus / f"seed{at}").write_bytes(seed)
options = [f"-artifact_prefix={corpus}-", "-timeout=25", "-rss_limit_mb=4096", "-max_len=8192", *sys.argv[2:]]


def attempt(data: bytes) -> None:
    target(data)  # libFuzzer would read a meaning into the result


atheris.Setup([sys.argv[0], str(corpus), *options], attempt)
atheris.Fuzz()
