"""Text in, arrays out: tokens, ids, sparse matrices, word vectors and classifiers."""

from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import NotFittedError
from lexarray.arrays.sequences import Sequences
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.arrays.weighting import Weighting
from lexarray.words.analyzer import Analyzer
from lexarray.words.counts import Counts
from lexarray.words.korean import Korean
from lexarray.words.vocabulary import Vocabulary
