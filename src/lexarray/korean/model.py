"""The native engine's model, which `make korean-model` trains, and the dictionary entries for user words."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.options import MAX_ID
from lexarray.base.types import Array
from lexarray.korean.phrases import JOINER
from lexarray.korean.tags import PREDICATE_TAGS, TAGS, base_tag

VERSION = 2  # of new models. A released model is never changed, and stays in the package.
SCRIPTS = "hangul latin digit han jamo letter symbol flag attached".split()  # as in core/korean/word.hpp
ADDRESS_TAGS = "W_URL", "W_EMAIL", "W_SERIAL", "W_HASHTAG", "W_MENTION"  # likewise
MAX_USER_WORD, MAX_USER_WORDS = 200, 200_000
MAX_USER_PHRASES = 20_000  # each takes a pattern, whose number has 16 bits

# How many characters to drop from a surface form's end, and its (form, tag) pairs. The first form extends what is left.
Pattern: TypeAlias = tuple[int, tuple[tuple[str, int], ...]]
_Entry: TypeAlias = tuple[str, list[int]]  # a surface form, and its score, left class, right class and pattern


class ModelData(NamedTuple):
    arrays: dict[str, Array]
    patterns: list[Any]
    classes: list[str]
    limits: tuple[int, int, int]  # as SearchLimits in core/korean/lattice.hpp
    has_all_addresses: bool  # otherwise only a URL stays whole


def path_of(version: int) -> Path:
    return Path(__file__).with_name(f"model{version}.safetensors")


def has_final_consonant(form: str) -> bool:
    """Whether it ends in a syllable with a final consonant (batchim)."""
    return "가" <= form[-1:] <= "힣" and (ord(form[-1]) - ord("가")) % 28 > 0


@functools.cache
def read_model(version: int) -> ModelData:
    from safetensors import safe_open

    with safe_open(path_of(version), "numpy") as file:
        metadata, names = json.loads(file.metadata()["model"]), file.keys()
        arrays = {"pairs": np.zeros(0, np.int8)} | {name: file.get_tensor(name) for name in names}
    settings = tuple(metadata.get("limits", [MAX_ID, MAX_ID, 0])), metadata.get("has_all_addresses", False)
    return ModelData(arrays, metadata["patterns"], metadata["classes"], *settings)


def with_user_words(version: int, user_words: tuple[tuple[str, str], ...]) -> ModelData:
    """Returns the model with dictionary entries for the user words appended."""
    base = read_model(version)
    if not user_words:
        return base
    entries = _UserEntries(base)
    surfaces, fields = zip(*(entry for word, tag in user_words for entry in entries.of(word, tag)), strict=True)
    # As in the core, ASCII is lowercased and every code point above 16 bits becomes U+FFFF.
    code_points = np.frombuffer("".join(surfaces).encode().lower().decode().encode("utf-32-le"), np.uint32)
    added = {"fields": fields, "sizes": list(map(len, surfaces)), "letters": np.minimum(code_points, 0xFFFF)}
    arrays = dict(base.arrays)
    for name, values in added.items():
        arrays[name] = np.concatenate([arrays[name], np.array(values, arrays[name].dtype)])
    return base._replace(arrays=arrays, patterns=entries.patterns)


@functools.lru_cache(2)
def load_model(version: int, user_words: tuple[tuple[str, str], ...]) -> _core.KoreanModel:
    arrays, patterns, classes, limits, has_all_addresses = with_user_words(version, user_words)
    scripts, surfaces = (arrays["script_starts"], arrays["script_kinds"]), (arrays["sizes"], arrays["letters"])
    fields, weights = arrays["fields"].ravel(), (arrays["ngrams"], arrays["pairs"], arrays["links"])
    n_built_in = len(read_model(version).arrays["sizes"])
    return _core.KoreanModel(
        *scripts, fields, *surfaces, patterns, *weights, limits, has_all_addresses, len(classes), n_built_in, len(TAGS)
    )


def context_weights(version: int) -> Array:
    return read_model(version).arrays["pairs"]


def _is_contraction(pattern: Pattern) -> bool:
    dropped, ((form, tag), *_) = pattern
    return TAGS[tag] in ("VV", "VA") and dropped > 0 and len(form) == 1


class _UserEntries:
    def __init__(self, base: ModelData) -> None:
        self._base = base
        self.patterns = list(base.patterns)
        self._classes = {name: i for i, name in enumerate(base.classes)}
        self._pattern_ids: dict[tuple[int | None, str], int] = {}

    def of(self, word: str, tag: str) -> Iterator[_Entry]:
        """Yields the entry for a user word and, for a verb or an adjective, those for its contracted forms."""
        base = base_tag(tag)
        left, right = self._class_id(tag, ""), self._class_id(tag, "+" if has_final_consonant(word) else "")
        if " " in word:
            self.patterns.append((len(word), [(word, TAGS.index(base))]))
            yield word.replace(" ", JOINER), [0, left, right, len(self.patterns) - 1]
            return
        yield word, [0, left, right, self._pattern_id(None, base)]
        if base not in PREDICATE_TAGS:
            return
        # A verb contracts with its endings like the known verbs that end in the same syllable.
        for (ending, pattern), (ending_class, stem_class) in self._contractions.get(word[-1], {}).items():
            if tag == base or stem_class.endswith("-I") == tag.endswith("-I"):
                yield word[:-1] + ending, [0, left, ending_class, self._pattern_id(pattern, base)]

    def _class_id(self, tag: str, final: str) -> int:
        names = tag + final, base_tag(tag) + final, base_tag(tag), "NNP" + final
        return next(self._classes[name] for name in names if name in self._classes)

    def _pattern_id(self, original: int | None, tag: str) -> int:
        """Adds a copy of a pattern whose first morpheme has this tag. None is the pattern of an unchanged word."""
        if (original, tag) not in self._pattern_ids:
            dropped, ((form, _), *rest) = (0, [("", 0)]) if original is None else self.patterns[original]
            self._pattern_ids[original, tag] = len(self.patterns)
            self.patterns.append((dropped, [(form, TAGS.index(tag)), *rest]))
        return self._pattern_ids[original, tag]

    @cached_property
    def _contractions(self) -> dict[str, dict[tuple[str, int], tuple[int, str]]]:
        """Maps a stem's last syllable to {(contracted form, pattern): (right class, name of the left class)}."""
        arrays = self._base.arrays
        found: dict[str, dict[tuple[str, int], tuple[int, str]]] = {}
        contracting_patterns = [i for i, pattern in enumerate(self._base.patterns) if _is_contraction(pattern)]
        ends = np.cumsum(arrays["sizes"], dtype=np.int64)
        for i in np.flatnonzero(np.isin(arrays["fields"][:, 3], contracting_patterns)).tolist():
            _, left, right, pattern = arrays["fields"][i].tolist()
            dropped, ((syllable, _), *_) = self._base.patterns[pattern]
            ending = "".join(map(chr, arrays["letters"][ends[i] - dropped : ends[i]]))
            found.setdefault(syllable, {}).setdefault((ending, pattern), (right, self._base.classes[left]))
        return found
