"""How a saved model or a pretrained tokenizer splits texts."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.base.errors import InputError
from lexarray.classify.learner import Learner
from lexarray.vectors.word_vectors import split_unspaced
from lexarray.words.compatible_schemes import KerasScheme


class Tokenization(NamedTuple):
    """The analyzer gives the tokens of what `pre_tokenize` makes of the texts."""

    analyzer: lx.Analyzer
    pre_tokenize: Callable[[list[Any]], Any] = list


def tokenization_of(model: Any, name: str, threads: int) -> Tokenization:
    """A model with several analyzers uses its first. Tokens outside its vocabulary are kept."""
    if isinstance(model, Learner):
        if lookup := model_of(model).predictor.token_lookup():
            return Tokenization(lookup[0])
        model = model.front_
    if isinstance(model, lx.Encoder):
        if model_of(model).bpe is None:
            return Tokenization(model_of(model).params.analyzer)
        pass_through = lx.Analyzer(KerasScheme(), lower=False, unify=())
        return Tokenization(pass_through, functools.partial(model_of(model).pieces, threads=threads))
    if isinstance(model, lx.Vectorizer):
        return Tokenization(model_of(model).blocks[0].analyzer)
    if isinstance(model, lx.Index):
        return Tokenization(model_of(model).analyzer)
    if isinstance(model, lx.WordVectors):
        return Tokenization(model.analyzer, functools.partial(split_unspaced, model, analyzer=model.analyzer))
    remedy = "Give --using another saved model, or a tokenizer's file, folder or hub name"
    raise InputError(f"{name} is a saved {type(model).__name__}, which has no analyzer. {remedy}.")
