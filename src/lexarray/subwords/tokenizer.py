"""Validates a tokenizer.json and compiles its stages into one tokenizer for the core."""

import json
import re
import uuid
import weakref
from typing import Any

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.subwords import added_tokens, chunking, decoders, models, normalizers, post_processors
from lexarray.subwords.characters import BYTE_ALPHABET
from lexarray.subwords.json_object import JsonObject, UnsupportedError
from lexarray.subwords.pre_tokenizers import BEHAVIORS, PreTokenizer
from lexarray.subwords.regex_compiler import compile_pattern
from lexarray.subwords.regex_parser import RegexParser
from lexarray.words.packing import unpack_table
from lexarray.words.scheme import TokenBytes

MAX_FILE_BYTES = 256 << 20
_STAGES = "normalizer", "piece_normalizer", "pre_tokenizer", "model", "post_processor", "decoder"


class Tokenizer:
    """A compiled tokenizer.json. Create one with `get_tokenizer`.

    Attributes:
        source: the file's bytes. They are what gets saved, so that tokenizers have a single format and parser.
        tokens, table: the token of each id, as a list and as the core's table.
        special: the special added tokens.
        unused: the placeholder tokens of the ids that the file does not use.
        post_processor: its templates. `start` and `end` are the ids that it adds before and after a single text.
        padding, truncation: the file's pad token and maximum length, unchecked. Only static embedders truncate.
    """

    def __init__(self, source: bytes, special_in_text: added_tokens.SpecialInText, spec: Any = None) -> None:
        self.source, self.special_in_text = source, special_in_text
        spec = parse_json(source) if spec is None else spec
        with JsonObject("file", spec) as file:
            if not file.has("model", dict):
                raise InputError("it has no model")
            if (version := file.get("version", str, "1.0")) not in ("1.0", "2.0"):
                raise UnsupportedError(f"version {short_repr(version)} of the format")
            stages: dict[str, Any] = {name: file.get(name, dict, None) for name in _STAGES}
            entries = file.get("added_tokens", list, [])
            self.padding = file.get("padding", dict, {}).get("pad_token")
            self.padding = file.get("role_to_token", dict, {}).get("pad_token", self.padding)
            self.truncation = file.get("truncation", dict, {}).get("max_length")
        self._compile(stages, added_tokens.parse_added_tokens(entries, special_in_text))

    def _compile(self, stages: dict[str, Any], added: list[added_tokens.AddedToken]) -> None:
        parser = RegexParser()
        self.special = [token.content for token in added if token.is_special]
        steps = normalizers.parse_normalizer(stages["normalizer"], parser)
        pre = PreTokenizer(stages["pre_tokenizer"], stages["piece_normalizer"], parser)
        held_back = [token.content for token in added if token.flags & added_tokens.Flag.IS_TEXT]
        model = models.Model(stages["model"], pre.is_byte_level, held_back)
        self.kind = model.kind
        self._set_tokens(added_tokens.tokens_by_id(model, added))
        self.unknown = self.tokens[model.unknown_id] if model.unknown_id >= 0 else None
        self.post_processor = post_processors.parse_post_processor(stages["post_processor"], len(self.tokens))
        self.start, _, self.end, _ = self.post_processor.single
        self._decoder = decoders.parse_decoder(stages["decoder"], parser)
        if model.is_byte_level:
            literal_tokens = frozenset(token.content for token in added if token.content not in model.ids)
            # Further steps are kept only for a model that ends words with a suffix, which they turn into a space.
            has_suffix = stages["model"].get("end_of_word_suffix") and self._decoder[0] == decoders.ByteLevel()
            self._decoder = [decoders.ByteLevel(literal_tokens), *(self._decoder[1:] if has_suffix else ())]

        normalizer, marking = normalizers.build_normalizer(steps), normalizers.build_normalizer(pre.marking)
        raw = [token for token in added if not token.is_normalized]
        # Reversed, so that the first token wins if several normalize to the same text.
        normalized = [token for token in reversed(added) if token.is_normalized]
        normalized = [token._replace(content=normalizer.apply(token.content)) for token in normalized]
        raw_matcher, normalized_matcher = added_tokens.build_matcher(raw), added_tokens.build_matcher(normalized)
        splits, byte_splits = (
            [(compile_pattern(regex), BEHAVIORS.index(behavior), invert) for regex, behavior, invert in own]
            for own in (pre.splits, pre.byte_splits)
        )
        alphabet = BYTE_ALPHABET if model.is_byte_level else ""
        self.native = _core.Tokenizer(
            raw_matcher, normalizer, normalized_matcher, marking, splits, alphabet, byte_splits, model.native
        )
        self.splitter = _core.SubwordSplitter(self.native, self.table, True)
        self.chunk_ends = chunking.chunk_ends(self.native, steps, pre, model, raw + normalized)
        self.chunks_and_words = chunking.words_of_chunks(steps, pre, added)

    def _set_tokens(self, tokens: list[str | None]) -> None:
        """Gives each unused id a placeholder, because a Vocabulary needs a token for every id."""
        taken, placeholders = set(tokens), {i: f"<unused {i}>" for i, token in enumerate(tokens) if token is None}
        for token_id in placeholders:
            while placeholders[token_id] in taken:
                placeholders[token_id] = f"<{placeholders[token_id]}>"
        self.unused = list(placeholders.values())
        self.tokens = [placeholders[i] if token is None else token for i, token in enumerate(tokens)]
        self.table = unpack_table(_core.pack(self.tokens))

    def decode(self, tokens: list[str], separator: str = "") -> str:
        return decoders.decode(self._decoder, tokens)

    def token_bytes(self, tokens: list[str], separator: str = "") -> TokenBytes:
        return decoders.token_bytes(self._decoder, tokens)

    def to_json(self, changes: dict[str, Any]) -> str:
        """The file with some top-level entries replaced. Scores keep their exact digits, on which the ids depend."""
        mark = uuid.uuid4().hex
        spec = json.loads(self.source, parse_float=lambda literal: mark + literal)
        return re.sub(f'"{mark}([^"]+)"', r"\1", json.dumps(spec | changes, ensure_ascii=False))

    def __repr__(self) -> str:
        return f"<{self.kind} tokenizer of {len(self.tokens):,}>"


def parse_json(source: bytes) -> Any:
    if len(source) > MAX_FILE_BYTES:
        raise UnsupportedError(f"a file of over {MAX_FILE_BYTES >> 20} MiB")
    try:
        return json.loads(source, parse_float=models.parse_score)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}") from None


_in_use: "weakref.WeakValueDictionary[tuple[bytes, object], Tokenizer]" = weakref.WeakValueDictionary()


def get_tokenizer(source: bytes, special_in_text: added_tokens.SpecialInText, spec: Any = None) -> Tokenizer:
    """Raises InputError for any fault in the file. Equal files share one Tokenizer for as long as it is in use.

    A caller that already has `parse_json(source)` passes it as `spec`.
    """
    key = source, special_in_text
    return _in_use.get(key) or _in_use.setdefault(key, Tokenizer(source, special_in_text, spec))
