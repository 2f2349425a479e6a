"""A tokenizer's post-processor, which adds start and end tokens to each text."""

from typing import Any

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.subwords.json_object import JsonObject, flatten_sequence

MAX_ADDED_IDS = 64


def parse_post_processor(fields: Any, vocab_size: int) -> tuple[list[int], list[int]]:
    """The ids of the start tokens and of the end tokens."""
    start: list[Any] = []
    end: list[Any] = []
    for config in flatten_sequence("post_processor", fields, "processors"):
        config.ignore("trim_offsets", "add_prefix_space", "use_regex", "pair")
        if config.kind != "ByteLevel" and any(sides := _start_and_end(config)):
            if start or end:
                raise config.unsupported("the position after another processor that adds tokens")
            start, end = sides
    if len(start + end) > MAX_ADDED_IDS or not all(type(i) is int and 0 <= i < vocab_size for i in start + end):
        raise InputError(f"its post_processor adds an id that no token has, or more than {MAX_ADDED_IDS} ids")
    return start, end


def _start_and_end(config: JsonObject) -> list[list[Any]]:
    if config.kind in ("BertProcessing", "RobertaProcessing"):
        if not all(sides := [config.get("cls", list)[1:2], config.get("sep", list)[1:2]]):
            raise InputError("the cls or sep of its post_processor is not a token with its id")
        return sides
    if config.kind != "TemplateProcessing":
        raise config.unsupported()
    sides, special_tokens = [[]], config.get("special_tokens", dict, {})
    for piece in config.get("single", list)[: 2 * MAX_ADDED_IDS]:
        match piece:  # the first form of each is that of version 2.0
            case {"ids": list(ids)}:
                sides[-1] += ids
            case {"SpecialToken": {"id": str(name)}}:
                sides[-1] += JsonObject(f"special token {short_repr(name)}", special_tokens.get(name)).get("ids", list)
            case {"seq": "A"} | {"Sequence": {"id": "A"}}:
                sides.append([])
            case _:
                raise config.unsupported(f"the piece {short_repr(piece)} in the single template")
    if len(sides) != 2:
        raise config.unsupported("a template that does not contain the text exactly once")
    return sides
