"""A tokenizer's post-processor, which adds special tokens around a text or a pair of texts."""

from typing import Any, NamedTuple

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.subwords.json_object import JsonObject, flatten_sequence

MAX_ADDED_IDS = 64


class Template(NamedTuple):
    """A row is the start tokens, the first text, the middle tokens, the second text and the end tokens.

    `types` has the type id of each of those tokens and of both texts, in that order. One text has no middle.
    """

    start: list[int]
    middle: list[int]
    end: list[int]
    types: bytes

    @staticmethod
    def single(start: list[int], end: list[int]) -> "Template":
        return Template(start, [], end, bytes(len(start) + len(end) + 2))

    @staticmethod
    def pair(start: list[int], end: list[int]) -> "Template":
        """BERT's: the end tokens follow each text."""
        return Template(start, end, end, bytes(len(start) + len(end) + 1) + b"\1" * (len(end) + 1))

    @property
    def text_types(self) -> tuple[int, int]:
        return self.types[len(self.start)], self.types[-len(self.end) - 1]


class PostProcessor(NamedTuple):
    """The parsed "post_processor"."""

    single: Template = Template.single([], [])
    pair: Template | None = Template.pair([], [])  # None if the file has none that lexarray can use
    trims_offsets: bool = False  # whether a token's span excludes the spaces at its ends
    has_prefix_space: bool = False  # then a text's first token is not trimmed, since its one space was added


def parse_post_processor(fields: Any, vocab_size: int) -> PostProcessor:
    found = PostProcessor()
    for config in flatten_sequence("post_processor", fields, "processors"):
        if config.kind in ("ByteLevel", "RobertaProcessing") and config.get("trim_offsets", bool, True):
            found = found._replace(trims_offsets=True, has_prefix_space=config.get("add_prefix_space", bool, True))
        config.ignore("trim_offsets", "add_prefix_space", "use_regex")
        if config.kind == "ByteLevel":
            continue
        single, pair = _templates(config)
        if not (found.single.start or found.single.end):
            found = found._replace(single=single, pair=pair if pair and _has_valid_ids(pair, vocab_size) else None)
        elif single.start or single.end:
            raise config.unsupported("the position after another processor that adds tokens")
    if not _has_valid_ids(found.single, vocab_size):
        raise InputError(f"its post_processor adds an id that no token has, or more than {MAX_ADDED_IDS} ids")
    return found


def _has_valid_ids(template: Template, vocab_size: int) -> bool:
    ids = template.start + template.middle + template.end
    return len(ids) <= MAX_ADDED_IDS and all(type(i) is int and 0 <= i < vocab_size for i in ids)


def _templates(config: JsonObject) -> tuple[Template, Template | None]:
    if config.kind in ("BertProcessing", "RobertaProcessing"):
        start, end = config.get("cls", list)[1:2], config.get("sep", list)[1:2]
        if not (start and end):
            raise InputError("the cls or sep of its post_processor is not a token with its id")
        is_bert = config.kind == "BertProcessing"
        return Template.single(start, end), Template.pair(start, end) if is_bert else Template(
            start, end * 2, end, bytes(6)
        )
    if config.kind != "TemplateProcessing":
        raise config.unsupported()
    special_tokens = config.get("special_tokens", dict, {})
    pair = config.get("pair", list, [])
    if (single := _parse_template(config.get("single", list), special_tokens, "A")) is None:
        raise config.unsupported("a single template that is not special tokens around the text")
    try:
        return single, _parse_template(pair, special_tokens, "AB")
    except InputError:  # single texts can still be encoded
        return single, None


def _parse_template(pieces: list[Any], special_tokens: dict[str, Any], texts: str) -> Template | None:
    """Returns None unless the pieces are special tokens around those texts, in that order."""
    groups: list[list[Any]] = [[]]
    types: list[Any] = []
    order = ""
    for piece in pieces[: 2 * MAX_ADDED_IDS]:
        match piece:  # the first form of each is that of version 2.0
            case {"ids": list(ids)} as fields:
                pass
            case {"SpecialToken": {"id": str(name)} as fields}:
                ids = JsonObject(f"special token {short_repr(name)}", special_tokens.get(name)).get("ids", list)
            case ({"seq": "A" | "B" as text} as fields) | {"Sequence": {"id": "A" | "B" as text} as fields}:
                order += text
                types.append(fields.get("type_id", 0))
                groups.append([])
                continue
            case _:
                return None
        groups[-1] += ids
        types += [fields.get("type_id", 0)] * len(ids)
    if order != texts or not all(type(type_id) is int and 0 <= type_id < 256 for type_id in types):
        return None
    if texts == "A":
        groups.insert(1, [])
        types.insert(len(groups[0]), types[len(groups[0])])
    return Template(groups[0], groups[1], groups[2], bytes(types))
