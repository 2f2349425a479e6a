"""The inner names that pickles of format 1 ask for, each with what stands in for it.

`pickle` looks a name up in its module, so importing lexarray puts these where they once were.
"""

import sys
import types
from typing import Any

import numpy as np

import lexarray.arrays.encoder  # noqa: F401
from lexarray.arrays.conventions import NotFittedError
from lexarray.base.state import State
from lexarray.migrations.files import KOREAN_DEFAULTS_1
from lexarray.words.counts import Counts
from lexarray.words.lexicon import Buckets
from lexarray.words.morphemes.options import Korean
from lexarray.words.vocabulary import Vocabulary


class Attributes:
    """Takes the attributes of an inner object, for its owner's migration to read."""


class OldKerasScheme(Attributes):
    name = "keras"


class OldSklearnScheme(Attributes):
    name = "sklearn"


class _OldKorean:
    @staticmethod
    def from_settings(settings: dict[str, Any]) -> Korean:
        return Korean._restored(State(KOREAN_DEFAULTS_1 | settings))


def _vocabulary(packed: bytes, reserved_ids: list[int]) -> Vocabulary:
    return Vocabulary._restored(State({"reserved": reserved_ids}, {"tokens": np.frombuffer(packed, np.uint8)}))


def _counts(packed: bytes, occurrences: Any, text_counts: Any, n_texts: int) -> Counts:
    arrays = {"tokens": np.frombuffer(packed, np.uint8), "occurrences": occurrences, "text_counts": text_counts}
    return Counts._restored(State({"n_texts": n_texts, "n_empty": 0}, arrays))


_STAND_INS: dict[str, dict[str, Any]] = {
    "lexarray.arrays.encoder": {"_Model": Attributes},
    "lexarray.arrays.estimator": {"NotFittedError": NotFittedError},
    "lexarray.learning.classify.svm": {"Planes": Attributes},
    "lexarray.learning.vectors.subwords": {"Subwords": Attributes},
    "lexarray.words.counts": {"_unpickle": _counts},
    "lexarray.words.korean": {"Korean": _OldKorean},
    "lexarray.words.peer_schemes": {"KerasScheme": OldKerasScheme, "SklearnScheme": OldSklearnScheme},
    "lexarray.words.vocabulary": {"_unpickle": _vocabulary, "HashedVocabulary": Buckets},
}

# Those of the modules that still exist were imported above.
for _path, _names in _STAND_INS.items():
    vars(sys.modules.setdefault(_path, types.ModuleType(_path))).update(_names)
