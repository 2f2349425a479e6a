"""The native engine's model, which `make korean-model` learns, with users' words added."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.types import Array
from lexarray.korean.tags import PREDICATE_TAGS, TAGS, base_tag

VERSION = 1  # of new models. A released one is never changed, and stays in the package.
SCRIPTS = (
    "hangul",
    "latin",
    "digit",
    "han",
    "jamo",
    "letter",
    "symbol",
    "flag",
    "attached",
)  # as in core/korean/word.hpp
MAX_USER_WORD, MAX_USER_WORDS = 200, 200_000

# How many characters a spelling drops, and the morphemes that follow, of which the first goes on from it.
Pattern: TypeAlias = tuple[int, tuple[tuple[str, int], ...]]
_Entry: TypeAlias = tuple[str, list[int]]  # a spelling, and its score, left class, right class and pattern


class ModelData(NamedTuple):
    arrays: dict[str, Array]
    patterns: list[Any]
    classes: list[str]


def path_of(version: int) -> Path:
    return Path(__file__).with_name(f"model{version}.safetensors")


def has_final_consonant(form: str) -> bool:
    """Whether it ends in a syllable with a last consonant."""
    return "가" <= form[-1:] <= "힣" and (ord(form[-1]) - ord("가")) % 28 > 0


@functools.cache
def read_model(version: int) -> ModelData:
    from safetensors import safe_open

    with safe_open(path_of(version), "numpy") as file:
        described, names = json.loads(file.metadata()["model"]), file.keys()
        return ModelData({name: file.get_tensor(name) for name in names}, described["patterns"], described["classes"])


def with_user_words(version: int, user_words: tuple[tuple[str, str], ...]) -> ModelData:
    """Users' entries come last."""
    base = read_model(version)
    if not user_words:
        return base
    entries = _UserEntries(base)
    spellings, fields = zip(*(entry for word, tag in user_words for entry in entries.of(word, tag)), strict=True)
    # As the core reads them: ASCII in lower case, and one stand-in for all that lies past 16 bits.
    points = np.frombuffer("".join(spellings).encode().lower().decode().encode("utf-32-le"), np.uint32)
    added = {"fields": fields, "sizes": list(map(len, spellings)), "letters": np.minimum(points, 0xFFFF)}
    longer = {
        name: np.concatenate([base.arrays[name], np.array(more, base.arrays[name].dtype)])
        for name, more in added.items()
    }
    return ModelData(base.arrays | longer, entries.patterns, base.classes)


@functools.lru_cache(2)
def load_model(version: int, user_words: tuple[tuple[str, str], ...]) -> _core.KoreanModel:
    arrays, patterns, classes = with_user_words(version, user_words)
    scripts, spellings = (arrays["script_starts"], arrays["script_kinds"]), (arrays["sizes"], arrays["letters"])
    built_in = len(read_model(version).arrays["sizes"])
    return _core.KoreanModel(
        *scripts,
        arrays["fields"].ravel(),
        *spellings,
        patterns,
        arrays["ngrams"],
        arrays["links"],
        len(classes),
        built_in,
        len(TAGS),
    )


class _UserEntries:
    def __init__(self, base: ModelData) -> None:
        self._base, self.patterns = base, list(base.patterns)
        self._classes = {name: at for at, name in enumerate(base.classes)}
        self._whole: dict[str, int] = {}

    def of(self, word: str, tag: str) -> Iterator[_Entry]:
        if (own := base_tag(tag)) not in self._whole:
            self._whole[own] = len(self.patterns)
            self.patterns.append((0, [("", TAGS.index(own))]))
        left, right = self._class(tag, ""), self._class(tag, "+" * has_final_consonant(word))
        yield word, [0, left, right, self._whole[own]]
        # A verb merges with its endings as the known verbs do that end in the same syllable.
        for (ending, pattern), (end, source) in self._merged.get(word[-1], {}).items() if own in PREDICATE_TAGS else ():
            if tag == own or source.endswith("-I") == tag.endswith("-I"):
                yield word[:-1] + ending, [0, left, end, self._retagged(pattern, TAGS.index(own))]

    def _class(self, tag: str, final: str) -> int:
        names = tag + final, base_tag(tag) + final, base_tag(tag), "NNP" + final
        return next(self._classes[name] for name in names if name in self._classes)

    def _retagged(self, pattern: int, tag: int) -> int:
        if (key := f"{pattern} {tag}") not in self._whole:
            dropped, ((form, _), *rest) = self.patterns[pattern]
            self._whole[key] = len(self.patterns)
            self.patterns.append((dropped, [(form, tag), *rest]))
        return self._whole[key]

    @cached_property
    def _merged(self) -> dict[str, dict[tuple[str, int], tuple[int, str]]]:
        """For a stem's last syllable, each merged spelling and pattern, with its right class and its left's name."""
        arrays, found = self._base.arrays, dict[str, dict[tuple[str, int], tuple[int, str]]]()
        changes = [
            at
            for at, (dropped, ((form, tag), *_)) in enumerate(self._base.patterns)
            if TAGS[tag] in ("VV", "VA") and dropped and len(form) == 1
        ]
        ends = np.cumsum(arrays["sizes"], dtype=np.int64)
        for at in np.flatnonzero(np.isin(arrays["fields"][:, 3], changes)).tolist():
            _, left, right, pattern = arrays["fields"][at].tolist()
            dropped, ((syllable, _), *_) = self._base.patterns[pattern]
            ending = "".join(map(chr, arrays["letters"][ends[at] - dropped : ends[at]]))
            found.setdefault(syllable, {}).setdefault((ending, pattern), (right, self._base.classes[left]))
        return found
