"""How texts are tokenized for a word2vec file, which has no place to say so. `write` puts it in a file beside."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from lexarray.analysis.analyzer import Analyzer, preserving
from lexarray.base import storage
from lexarray.base.archives import decompressed, peek
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import LoadError
from lexarray.base.state import State
from lexarray.base.types import PathLike

KIND = "VectorsAnalyzer"
_SAMPLE = 10_000  # words
_HANGUL = re.compile("[가-힣]")
_PARTICLES = ("은", "는", "을", "를")


def default_analyzer(words: Sequence[str]) -> Analyzer:
    """For a file without an analyzer. A few capitals, as in <UNK>, do not make its words cased."""
    common = [word for word in words[:_SAMPLE] if word.isalpha()]
    return preserving(Analyzer(lower=50 * sum(word != word.lower() for word in common) <= len(common)), words)


def are_morphemes(words: Sequence[str]) -> bool:
    """Over a tenth of the Korean words between spaces end in one of these particles, and under 1% of morphemes."""
    korean = [word for word in words[:_SAMPLE] if _HANGUL.search(word)]
    if 2 * len(korean) < len(words[:_SAMPLE]) or not (len(korean) >= 100 or set(korean) & set(_PARTICLES)):
        return False
    return 50 * sum(len(word) > 1 and word.endswith(_PARTICLES) for word in korean) < len(korean)


def path_for(vectors: PathLike) -> Path:
    return Path(f"{os.fspath(vectors)}.analyzer")


def _fingerprint(vectors: PathLike) -> str:
    """Tells whether another tool has written over the vectors since. Other line ends make no difference."""
    with open(vectors, "rb") as raw, decompressed(raw, "") as (file, _):
        return hashlib.sha256(b"".join(peek(file, 1024).split())[:256]).hexdigest()


def write(files: AtomicFiles, vectors: PathLike, temporary: Path, state: State | None) -> None:
    """`temporary` holds what is to become `vectors`. Without a state, an earlier analyzer file is removed."""
    if state is None:
        files.remove(path_for(vectors))
    else:
        state.settings["vectors"] = _fingerprint(temporary)
        storage.write(files.new(path_for(vectors)), KIND, state)


def read(vectors: PathLike) -> State | None:
    """None unless these vectors have an analyzer file."""
    if not (path := path_for(vectors)).is_file():
        return None
    kind, _, state = storage.read(path)
    if kind != KIND:
        raise LoadError(f"{path} holds no analyzer.")
    return state if state.get("vectors") == _fingerprint(vectors) else None
