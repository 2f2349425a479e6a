"""The interface between an Embedder and the kinds of model that it can run."""

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from lexarray.arrays.estimator import Params
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.state import State
from lexarray.base.types import Floats

POOLINGS = "mean", "cls", "max", "lasttoken", "weightedmean", "mean_sqrt_len_tokens"


def reject_options(params: Params, model: str, *names: str) -> None:
    """Raises if one of these options is set, so that it is never silently ignored."""
    if given := [name for name in names if getattr(params, name) not in (None, False, "average")]:
        raise InputError(f"{model} has no use for {given[0]}. Leave it out.")


def is_prompt_dict(value: object) -> bool:
    return isinstance(value, Mapping) and all(isinstance(text, str) for text in (*value, *value.values()))


def check_prompts(prompts: Any) -> dict[str, str]:
    if not is_prompt_dict(prompts):
        raise InputTypeError(f'prompts must be like {{"query": "query: "}}, not {options.short_repr(prompts)}.')
    return dict(prompts)


@dataclass(frozen=True)
class Request:
    """The settings of one call of `Backend.embed`."""

    prompt: str
    prompt_name: str | None
    threads: int
    report: Callable[[float], None]  # takes the fraction of the texts that is done


class Backend(abc.ABC):
    """A loaded model. It never changes, so copies of an Embedder share it."""

    name: str
    normalizes = False
    prompts: Mapping[str, str] = {}
    default_prompt = ""
    is_slow = True  # whether deduplicating the texts first saves time

    @property
    @abc.abstractmethod
    def dim(self) -> int: ...

    @abc.abstractmethod
    def embed(self, rows: list[Any], request: Request) -> Floats:
        """The vectors of one or more texts or token lists, before they are normalized."""

    @abc.abstractmethod
    def state(self) -> State: ...


def as_texts(rows: list[Any], prompt: str) -> list[str]:
    return [prompt + (row if isinstance(row, str) else " ".join(row)) for row in rows]
