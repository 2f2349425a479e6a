"""The sidecar file that records the analyzer of a word2vec file, since that format cannot store one."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from lexarray.analysis.analyzer import Analyzer, preserving_tokens
from lexarray.base import storage
from lexarray.base.archives import decompressed, peek
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import LoadError
from lexarray.base.state import State
from lexarray.base.types import PathLike
from lexarray.words.folding import UNSPACED

KIND = "VectorsAnalyzer"
_SAMPLE_WORDS = 10_000
_HANGUL = re.compile("[가-힣]")
# The letters for which "auto" differs from "word": the scripts without spaces, Hangul, and small or half-width kana.
_SPLIT_BY_AUTO = re.compile(
    UNSPACED.pattern + "|[\u1100-\u11ff\u3130-\u318f\u31f0-\u31ff\ua960-\ua97f\uac00-\ud7ff\uff66-\uffdc]"
)
_PARTICLES = ("은", "는", "을", "를")


def default_analyzer(words: Sequence[str]) -> Analyzer:
    """The analyzer for a file without a sidecar. It lowercases unless over 2% of the words contain capitals."""
    common = [word for word in words[:_SAMPLE_WORDS] if word.isalpha()]
    return preserving_tokens(Analyzer(lower=50 * sum(word != word.lower() for word in common) <= len(common)), words)


def simplify(analyzer: Analyzer, words: Sequence[str]) -> Analyzer:
    """Replaces the unit "auto" by "word" if that makes no difference for these words."""
    is_auto = analyzer.unit == "auto" and analyzer.korean is None and not analyzer.char_bigrams
    return analyzer.replace(unit="word") if is_auto and not _SPLIT_BY_AUTO.search("".join(words)) else analyzer


def are_morphemes(words: Sequence[str]) -> bool:
    """Whether these are Korean morphemes. Under 1% of morphemes end in a particle, but over 10% of words do."""
    korean = [word for word in words[:_SAMPLE_WORDS] if _HANGUL.search(word)]
    if 2 * len(korean) < len(words[:_SAMPLE_WORDS]) or not (len(korean) >= 100 or set(korean) & set(_PARTICLES)):
        return False
    return 50 * sum(len(word) > 1 and word.endswith(_PARTICLES) for word in korean) < len(korean)


def path_for(vectors: PathLike) -> Path:
    return Path(f"{os.fspath(vectors)}.analyzer")


def _fingerprint(vectors: PathLike) -> str:
    """Detects that another tool has overwritten the vectors. Converting the line endings does not change it."""
    with open(vectors, "rb") as raw, decompressed(raw, "") as (file, _):
        return hashlib.sha256(b"".join(peek(file, 1024).split())[:256]).hexdigest()


def write(files: AtomicFiles, vectors: PathLike, temporary: Path, state: State | None) -> None:
    """Writes the sidecar, or removes an old one if `state` is None. `temporary` will be renamed to `vectors`."""
    if state is None:
        files.remove(path_for(vectors))
    else:
        state.settings["vectors"] = _fingerprint(temporary)
        storage.write(files.new(path_for(vectors)), KIND, state)


def read(vectors: PathLike) -> State | None:
    """None if there is no sidecar, or if it belongs to vectors that have since been overwritten."""
    if not (path := path_for(vectors)).is_file():
        return None
    kind, _, state = storage.read(path)
    if kind != KIND:
        raise LoadError(f"{path} does not contain an analyzer. Remove or rename it.")
    return state if state.get("vectors") == _fingerprint(vectors) else None
