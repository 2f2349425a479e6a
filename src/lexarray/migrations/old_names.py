"""Stand-ins for the internal classes and functions that pickles of format 1 refer to.

`pickle` looks up each name in its module, so importing lexarray registers the stand-ins under the old module paths.
"""

import sys
import types
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.analysis.counts import Counts
from lexarray.base.errors import NotFittedError
from lexarray.base.state import State, from_state
from lexarray.classify.classifier import Classifier
from lexarray.files.corpus import Corpus
from lexarray.korean.tagger import Korean
from lexarray.migrations.files import KOREAN_DEFAULTS_1
from lexarray.vectors.evaluation import Score
from lexarray.vectors.word_vectors import Coverage, WordVectors
from lexarray.words.vocabulary import Buckets, Vocabulary


class Attributes:
    """Receives the attributes of an internal object, for the migration of the object that contains it."""


class OldKerasScheme(Attributes):
    name = "keras"


class OldSklearnScheme(Attributes):
    name = "sklearn"


class _OldKorean:
    @staticmethod
    def from_settings(settings: dict[str, Any]) -> Korean:
        return from_state(Korean, State(KOREAN_DEFAULTS_1 | settings))


def _vocabulary(packed: bytes, reserved_ids: list[int]) -> Vocabulary:
    return from_state(Vocabulary, State({"reserved": reserved_ids}, {"tokens": np.frombuffer(packed, np.uint8)}))


def _counts(packed: bytes, occurrences: Any, text_counts: Any, n_texts: int) -> Counts:
    arrays = {"tokens": np.frombuffer(packed, np.uint8), "occurrences": occurrences, "text_counts": text_counts}
    return from_state(Counts, State({"n_texts": n_texts, "n_empty": 0}, arrays))


_STAND_INS: dict[str, dict[str, Any]] = {
    "arrays.encoder": {"_Model": Attributes},
    "arrays.estimator": {"NotFittedError": NotFittedError},
    "files.corpus": {"Corpus": Corpus},
    "files.folder": {"Folder": Attributes},
    "files.request": {"Request": Attributes},
    "learning": {},
    "learning.classify": {},
    "learning.classify.classifier": {"Classifier": Classifier},
    "learning.classify.linear": {"LinearModel": Attributes},
    "learning.classify.networks": {"BagNetwork": Attributes, "SequenceNetwork": Attributes},
    "learning.classify.neural": {"NeuralModel": Attributes},
    "learning.classify.svm": {"Planes": Attributes},
    "learning.vectors": {},
    "learning.vectors.evaluation": {"Score": Score},
    "learning.vectors.subwords": {"Subwords": Attributes},
    "learning.vectors.word_vectors": {"Coverage": Coverage, "WordVectors": WordVectors},
    "words.analyzer": {"Analyzer": Analyzer},
    "words.counts": {"_unpickle": _counts},
    "words.korean": {"Korean": _OldKorean},
    "words.peer_schemes": {"KerasScheme": OldKerasScheme, "SklearnScheme": OldSklearnScheme},
    "words.vocabulary": {"_unpickle": _vocabulary, "HashedVocabulary": Buckets},
}

# The modules that still exist were imported above, so they are not replaced but only gain names.
for _path, _names in _STAND_INS.items():
    vars(sys.modules.setdefault(f"lexarray.{_path}", types.ModuleType(f"lexarray.{_path}"))).update(_names)
