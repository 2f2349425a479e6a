"""What an Embedder needs of a model, and the choices that it makes for one."""

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.state import State
from lexarray.base.types import Floats

POOLINGS = "mean", "cls", "max", "lasttoken", "weightedmean", "mean_sqrt_len_tokens"


@dataclass(frozen=True)
class Choices:
    """The options that decide the vectors. None is the model's own."""

    long_texts: str = "average"
    max_length: int | None = None
    pooling: str | None = None
    normalize: bool | None = None
    prompt: str | None = None
    prompts: dict[str, str] = field(default_factory=dict)
    quantized: bool = False

    @staticmethod
    def checked(given: Mapping[str, Any]) -> "Choices":
        pooling, normalize, prompt = given["pooling"], given["normalize"], given["prompt"]
        if not isinstance(prompt, str | None):
            raise InputTypeError(f"prompt must be the text to put before each text, not {options.short_repr(prompt)}.")
        return Choices(
            options.check_choice("long_texts", given["long_texts"], ("average", "cut")),
            options.check_optional_int("max_length", given["max_length"]),
            None if pooling is None else options.check_choice("pooling", pooling, POOLINGS),
            None if normalize is None else options.check_bool("normalize", normalize),
            prompt,
            checked_prompts(given["prompts"] or {}),
            options.check_bool("quantized", given["quantized"]),
        )

    def refuse(self, model: str, *names: str) -> None:
        """An option that a model has no use for is an error, not ignored."""
        for name in names:
            if getattr(self, name) != getattr(Choices(), name):
                raise InputError(f"{model} has no use for {name}. Leave it out.")


def checked_prompts(prompts: Any) -> dict[str, str]:
    if not isinstance(prompts, Mapping) or not all(isinstance(one, str) for one in (*prompts, *prompts.values())):
        raise InputTypeError(f'prompts must be like {{"query": "query: "}}, not {options.short_repr(prompts)}.')
    return dict(prompts)


@dataclass(frozen=True)
class Call:
    prompt: str
    prompt_name: str | None
    threads: int
    report: Callable[[float], None]  # the share of the texts that is done


class Backend(abc.ABC):
    """A loaded model. It never changes, so copies of an Embedder share it."""

    name: str
    normalizes = False
    prompts: Mapping[str, str] = {}
    usual_prompt = ""
    is_slow = True  # enough that finding equal texts pays

    @property
    @abc.abstractmethod
    def dim(self) -> int: ...

    @abc.abstractmethod
    def embed(self, rows: list[Any], call: Call) -> Floats:
        """The vectors of one or more texts or token lists, before they are normalised."""

    @abc.abstractmethod
    def state(self) -> State: ...


def as_texts(rows: list[Any], prompt: str) -> list[str]:
    return [prompt + (row if isinstance(row, str) else " ".join(row)) for row in rows]
