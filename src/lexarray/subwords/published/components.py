"""Builds the parts of a tokenizer.json, and serializes it."""

import json
import uuid
from collections.abc import Iterable
from typing import Any

from lexarray.subwords.json_object import MAX_STEPS
from lexarray.subwords.models import check_token_lengths, format_score
from lexarray.subwords.scheme_to_json import Json

SPACE_MARKER = "▁"


def component(kind: str, **options: Any) -> Json:
    return {"type": kind, **options}


def replace(content: str, **pattern: str) -> Json:
    return component("Replace", pattern=pattern, content=content)


def split(regex: str, keeps_only_matches: bool = False) -> Json:
    behavior = "Removed" if keeps_only_matches else "Isolated"
    return component("Split", pattern={"Regex": regex}, behavior=behavior, invert=keeps_only_matches)


def byte_level(add_prefix_space: bool = False, use_regex: bool = True) -> Json:
    return component("ByteLevel", add_prefix_space=add_prefix_space, trim_offsets=True, use_regex=use_regex)


def metaspace(prepend_scheme: str, splits: bool = True) -> Json:
    return component("Metaspace", replacement=SPACE_MARKER, prepend_scheme=prepend_scheme, split=splits)


def marker_decoder(strips_prefix: bool) -> list[Json]:
    """The decoder of SentencePiece models that may have byte tokens."""
    steps = [replace(" ", String=SPACE_MARKER), component("ByteFallback"), component("Fuse")]
    return steps + [component("Strip", content=" ", start=1, stop=0)] * strips_prefix


def stages(normalizers: list[Json], pretokenizers: list[Json], decoders: list[Json]) -> Json:
    def sequence(key: str, steps: list[Json]) -> Json | None:
        return None if not steps else steps[0] if len(steps) == 1 else component("Sequence", **{key: steps})

    return {
        "normalizer": sequence("normalizers", normalizers),
        "pre_tokenizer": sequence("pretokenizers", pretokenizers),
        "decoder": sequence("decoders", decoders),
    }


def template(single: list[tuple[str, int]], pair: list[tuple[str, int]], ids: dict[str, int]) -> Json:
    """Each piece is a token, "$A" or "$B", with its type id."""

    def pieces(row: list[tuple[str, int]]) -> list[Json]:
        return [
            {"Sequence": {"id": name[1], "type_id": type_id}}
            if name in ("$A", "$B")
            else {"SpecialToken": {"id": name, "type_id": type_id}}
            for name, type_id in row
        ]

    tokens = [name for name, _ in single + pair if name not in ("$A", "$B")]
    special_tokens = {token: {"id": token, "ids": [ids[token]], "tokens": [token]} for token in tokens}
    return component("TemplateProcessing", single=pieces(single), pair=pieces(pair), special_tokens=special_tokens)


def steps_of(spec: Json, *names: str) -> list[Json]:
    """The steps of some stages of a file that has not been validated yet."""
    pending = [spec.get(name) for name in reversed(names)]
    steps: list[Json] = []
    while pending and len(steps) <= MAX_STEPS:
        if isinstance(step := pending.pop(), dict):
            if step.get("type") == "Sequence":
                pending += [member for value in step.values() if isinstance(value, list) for member in reversed(value)]
            else:
                steps.append(step)
    return steps


def merges_for(ranked: Iterable[str], parts: set[str]) -> list[list[str]]:
    """The merges of a BPE that joins any two `parts` into a token, and prefers the tokens that come first."""
    check_token_lengths(parts)
    return [
        [token[:at], token[at:]]
        for token in ranked
        for at in range(1, len(token))
        if token[:at] in parts and token[at:] in parts
    ]


def serialize(spec: Json) -> bytes:
    """The bytes for which `parse_json` returns `spec`, with the same bits in each score."""
    rows, mark = spec["model"].get("vocab"), uuid.uuid4().hex
    if not (isinstance(rows, list) and all(type(row) is list and len(row) == 2 for row in rows)):
        text = _to_json(spec)
    else:
        literals = (format_score(score) if type(score) is float else _to_json(score) for _, score in rows)
        vocab = ",".join(f"[{_to_json(row[0])},{literal}]" for row, literal in zip(rows, literals, strict=True))
        text = _to_json(spec | {"model": spec["model"] | {"vocab": mark}}).replace(f'"{mark}"', f"[{vocab}]")
    return text.encode("utf-8", "backslashreplace")  # which writes a lone surrogate as its JSON escape


_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
