import functools
import gzip
import io
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import fetch_or_skip

import lexarray as lx
from lexarray import _core
from lexarray.words import batching

os.environ.setdefault("KERAS_BACKEND", "torch")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # with a test process on each core, OpenMP's idle threads would spin
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import onnxruntime themselves
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("LEXARRAY_EXAMPLES", "300" if os.environ.get("LEXARRAY_WHOLE") else "60")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("LEXARRAY_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public corpora are absent; set LEXARRAY_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def reviews(data):
    """IMDB and NSMC."""
    names = [f"{name}-{part}.jsonl.gz" for name in ("imdb", "nsmc") for part in ("train", "test")]
    return list(lx.read([data / name for name in names], label=False))


@pytest.fixture(scope="session")
def hub():
    """Call it with a model and one of its files to get that file's path."""
    return functools.partial(fetch_or_skip, outages=[])


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(_core.instruction_sets()[0])


@pytest.fixture
def batch_size(monkeypatch):
    """Call it to set how many characters a thread takes from each batch."""
    return lambda size: monkeypatch.setattr(batching, "BATCH_SIZE", size)


@pytest.fixture
def write(tmp_path):
    """Call it with a name and contents to get a file, which is gzipped if its name says so."""

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return write


@pytest.fixture
def piped(monkeypatch):
    """Call it with contents to put them on standard input."""

    def piped(content):
        content = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return "-"

    return piped
