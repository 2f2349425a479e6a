"""A tokenizer.json, checked and compiled."""

import functools
import json
import re
import uuid
import weakref
from typing import Any

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.subwords import chunking, decoders
from lexarray.subwords.added_tokens import added_tokens, finder, tokens_by_id
from lexarray.subwords.characters import BYTE_ALPHABET
from lexarray.subwords.json_object import JsonObject, UnsupportedError
from lexarray.subwords.models import Model, score_as_parsed
from lexarray.subwords.normalizers import parse_normalizer, rewriting
from lexarray.subwords.post_processors import parse_post_processor
from lexarray.subwords.pre_tokenizers import BEHAVIORS, parse_pre_tokenizer
from lexarray.subwords.regex_compiler import compiled
from lexarray.subwords.regex_parser import RegexParser
from lexarray.words.packing import unpack_table

MAX_FILE_BYTES = 256 << 20
_MOST_GROWTH = 64  # of a text in all the decoder's steps together, as in the normalizer's
_STAGES = "normalizer", "piece_normalizer", "pre_tokenizer", "model", "post_processor", "decoder"


class Tokenizer:
    """Get one from `get_tokenizer`. It is saved as its `source`, so that there is one reader of tokenizers."""

    def __init__(self, source: bytes, special_in_text: bool) -> None:
        self.source, self.special_in_text = source, special_in_text
        try:
            spec = json.loads(source, parse_float=score_as_parsed)
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not JSON: {error}") from None
        with JsonObject("file", spec) as file:
            if not file.holds("model", dict):
                raise InputError("it has no model")
            if (version := file.get("version", str, "1.0")) not in ("1.0", "2.0"):
                raise UnsupportedError(f"version {short_repr(version)} of the format")
            stages: dict[str, Any] = {name: file.get(name, dict, None) for name in _STAGES}
            entries = file.get("added_tokens", list, [])
            self.padding = file.get("padding", dict, {}).get("pad_token")
            self.padding = file.get("role_to_token", dict, {}).get("pad_token", self.padding)
            self.truncation = file.get("truncation", dict, {}).get("max_length")  # only static embedders heed it
        self._compile(stages, entries)

    def _compile(self, stages: dict[str, Any], entries: list[Any]) -> None:
        parser, added = RegexParser(), added_tokens(entries, self.special_in_text)
        self.special = [token.content for token in added if token.is_special]
        steps = parse_normalizer(stages["normalizer"], parser)
        cutting = parse_pre_tokenizer(stages["pre_tokenizer"], stages["piece_normalizer"], parser)
        model = Model(stages["model"], cutting.is_bytewise, () if self.special_in_text else self.special)
        self.kind = model.kind
        self._name_tokens(tokens_by_id(model, added))
        self.unknown = self.tokens[model.unknown_id] if model.unknown_id >= 0 else None
        self.start, self.end = parse_post_processor(stages["post_processor"], len(self.tokens))
        self._decoders = decoders.parse_decoder(stages["decoder"], parser)
        if model.is_bytewise:
            plain = frozenset(token.content for token in added if token.content not in model.ids)
            self._decoders = [functools.partial(decoders.from_byte_letters, plain)]

        normalizer = rewriting(steps)
        typed = [token for token in added if not token.is_normalized]
        # Of those that the normalizer makes alike, the first is found.
        normalized = [
            one._replace(content=normalizer.apply(one.content)) for one in reversed(added) if one.is_normalized
        ]
        self.native = _core.Tokenizer(
            finder(typed),
            normalizer,
            finder(normalized),
            rewriting(cutting.marking),
            [
                (compiled(pattern), BEHAVIORS.index(behavior), inverted)
                for pattern, behavior, inverted in cutting.splits
            ],
            BYTE_ALPHABET * model.is_bytewise,
            model.native,
        )
        self.splitter = _core.SubwordSplitter(self.native, self.table, True)
        self.endings = chunking.endings(self.native, steps, cutting, model, typed + normalized)

    def _name_tokens(self, tokens: list[str | None]) -> None:
        """A vocabulary needs a token for each id."""
        taken, self.unused = set(tokens), []
        for at in (at for at, token in enumerate(tokens) if token is None):
            name = f"<unused {at}>"
            while name in taken:
                name = f"<{name}>"
            self.unused.append(name)
        names = iter(self.unused)
        self.tokens = [next(names) if token is None else token for token in tokens]
        self.table = unpack_table(_core.pack(self.tokens))

    def decode(self, tokens: list[str], separator: str = "") -> str:
        limit = _MOST_GROWTH * sum(map(len, tokens)) + 4096
        for step in self._decoders:
            if sum(map(len, tokens := step(tokens))) > limit:
                raise InputError(
                    f"This tokenizer's decoder makes a text more than the limit of {_MOST_GROWTH} times as long. "
                    "Check its file."
                )
        return "".join(tokens)

    def written(self, changes: dict[str, Any]) -> str:
        """The file with other top-level entries. Its scores keep their digits, on which the ids depend."""
        mark = uuid.uuid4().hex
        spec = json.loads(self.source, parse_float=lambda literal: mark + literal)
        return re.sub(f'"{mark}([^"]+)"', r"\1", json.dumps(spec | changes, ensure_ascii=False))

    def __repr__(self) -> str:
        return f"<{self.kind} tokenizer of {len(self.tokens):,}>"


_compiled: "weakref.WeakValueDictionary[tuple[bytes, bool], Tokenizer]" = weakref.WeakValueDictionary()


def get_tokenizer(source: bytes, special_in_text: bool) -> Tokenizer:
    """Raises ValueError for any fault in the file. Equal files give one object for as long as that is in use."""
    if (tokenizer := _compiled.get((source, special_in_text))) is not None:
        return tokenizer
    if len(source) > MAX_FILE_BYTES:
        raise UnsupportedError(f"a file of over {MAX_FILE_BYTES >> 20} MiB")
    try:
        return _compiled.setdefault((source, special_in_text), Tokenizer(source, special_in_text))
    except (TypeError, LookupError, OverflowError, RecursionError) as error:
        raise InputError(f"a part has the wrong shape: {short_repr(error)}") from None
