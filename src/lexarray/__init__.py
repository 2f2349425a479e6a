"""Text in, arrays out: tokens, ids, sparse matrices, word vectors and classifiers."""

import importlib
from types import ModuleType

from lexarray import migrations  # noqa: F401  (old pickles need it)
from lexarray.analysis.analyzer import Analyzer
from lexarray.analysis.counts import Counts
from lexarray.arrays.duplicates import duplicates
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.pretrained_encoder import read_tokenizer
from lexarray.arrays.sequences import Sequences
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.arrays.weighting import Weighting
from lexarray.base.errors import LexarrayError, LoadError, NotFittedError, ReadError
from lexarray.base.pickling import pickle_by_public_names
from lexarray.classify.classifier import Classifier
from lexarray.classify.regressor import Regressor
from lexarray.classify.suspects import suspects
from lexarray.embed.embedder import Embedder
from lexarray.files.corpus import Corpus, read
from lexarray.files.rows import Row
from lexarray.files.writing.arrays import read_batches
from lexarray.korean.tagger import Korean
from lexarray.loading import load
from lexarray.report.inspection import Inspection, inspect
from lexarray.search.hits import Hit
from lexarray.search.index import Index
from lexarray.search.keywords import keywords
from lexarray.search.new_words import new_words
from lexarray.segments.passages import passages
from lexarray.segments.segments import Segments
from lexarray.segments.sentences import sentences
from lexarray.vectors.evaluation import Score
from lexarray.vectors.reading import read_vectors
from lexarray.vectors.training import train_vectors
from lexarray.vectors.word_vectors import Coverage, WordVectors
from lexarray.words.vocabulary import Buckets, Vocabulary

__version__ = "0.2.0"

__all__ = [
    "Analyzer",
    "Buckets",
    "Classifier",
    "Corpus",
    "Counts",
    "Coverage",
    "Embedder",
    "Encoder",
    "Hit",
    "Index",
    "Inspection",
    "Korean",
    "LexarrayError",
    "LoadError",
    "NotFittedError",
    "ReadError",
    "Regressor",
    "Row",
    "Score",
    "Segments",
    "Sequences",
    "Vectorizer",
    "Vocabulary",
    "Weighting",
    "WordVectors",
    "duplicates",
    "inspect",
    "keywords",
    "load",
    "new_words",
    "passages",
    "read",
    "read_batches",
    "read_tokenizer",
    "read_vectors",
    "sentences",
    "suspects",
    "train_vectors",
]


pickle_by_public_names(globals())


def __getattr__(name: str) -> ModuleType:
    """Imports the modules that need other libraries only when they are used."""
    if name in ("keras", "sklearn", "torch", "dask"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
