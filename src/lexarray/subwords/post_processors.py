"""A tokenizer's post-processor: the ids that it puts before and after a text."""

from typing import Any

from lexarray.base.errors import InputError
from lexarray.subwords.json_object import JsonObject, flatten_sequence

MOST_FRAME_TOKENS = 64


def parse_post_processor(fields: Any, size: int) -> tuple[list[int], list[int]]:
    """`size` is the number of ids that there are."""
    start: list[Any] = []
    end: list[Any] = []
    for part in flatten_sequence("post_processor", fields, "processors"):
        with part:
            part.ignore("trim_offsets", "add_prefix_space", "use_regex", "pair")
            if (own := _frame_of(part)) != ([], []):
                if start or end:
                    raise part.unsupported("a place after another that adds tokens")
                start, end = own
    if len(start + end) > MOST_FRAME_TOKENS or not all(type(one) is int and 0 <= one < size for one in start + end):
        raise InputError(f"its post_processor adds an id that no token has, or more than {MOST_FRAME_TOKENS}")
    return start, end


def _frame_of(part: JsonObject) -> tuple[list[Any], list[Any]]:
    if part.kind == "ByteLevel":
        return [], []
    if part.kind in ("BertProcessing", "RobertaProcessing"):
        return [part.get("cls", list)[1]], [part.get("sep", list)[1]]
    if part.kind != "TemplateProcessing":
        raise part.unsupported()
    sides: list[list[Any]] = [[]]
    named = part.get("special_tokens", dict, {})
    for piece in part.get("single", list)[: 2 * MOST_FRAME_TOKENS]:
        if "SpecialToken" in piece or "ids" in piece:
            sides[-1] += piece["ids"] if "ids" in piece else named[piece["SpecialToken"]["id"]]["ids"]
        elif (piece["seq"] if "seq" in piece else piece["Sequence"]["id"]) == "A":
            sides.append([])
        else:
            raise part.unsupported("a second text in the single template")
    if len(sides) != 2:
        raise part.unsupported("a template that does not hold the text once")
    return sides[0], sides[1]
