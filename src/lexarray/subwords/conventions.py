"""How a pretrained model expects its inputs to be padded and truncated."""

from typing import NamedTuple, Self

from lexarray.base.options import check_bool, check_choice, check_int
from lexarray.base.state import State


class Conventions(NamedTuple):
    """The settings of a published tokenizer that change no id of a text."""

    side: str = "right"  # where rows are padded
    keep: str = "start"  # the part of a long text that truncation keeps
    takes_type_ids: bool | None = None  # if None, the model takes them if its template for pairs has any but 0
    pad_type_id: int = 0

    @classmethod
    def restore(cls, state: State) -> Self:
        takes_type_ids = state.get("takes_type_ids")
        return cls(
            check_choice("side", state.get("side"), ("left", "right")),
            check_choice("keep", state.get("keep"), ("start", "end")),
            None if takes_type_ids is None else check_bool("takes_type_ids", takes_type_ids),
            check_int("pad_type_id", state.get("pad_type_id"), 0, 255),
        )
