"""Calls the embedding libraries, which need another version of tokenizers and so have their own environment."""

import pickle
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT, environment

MINI = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
STATIC = str(ROOT / "build" / "peers" / "static")  # distilled from MINI when it is first needed


def _python() -> Path:
    return environment("embedders", "torch==2.13.0", "sentence-transformers", "model2vec[distill]")


def embedded(*jobs: tuple[str, str, list[str], int]) -> list[tuple[float, Any]]:
    """For each kind of model, name, texts and number of runs: the median time, and the vectors."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "jobs")).write_bytes(pickle.dumps(jobs))
        subprocess.run(
            [_python(), Path(__file__).with_name("embedder_peers.py"), path], check=True, capture_output=True
        )
        return pickle.loads(path.read_bytes())


def with_lexarray(code: str) -> str:
    """What the code prints there, with this environment's packages after that one's own."""
    opening = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
    return subprocess.check_output([_python(), "-c", opening + code], encoding="utf-8")
