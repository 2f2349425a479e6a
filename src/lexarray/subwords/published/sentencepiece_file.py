"""Reads a SentencePiece .model, which is a protocol buffer."""

import base64
import enum
import functools
import math
import re
from typing import Any, NamedTuple

import numpy as np

from lexarray.base.errors import InputError
from lexarray.subwords.json_object import MAX_STEPS, UnsupportedError
from lexarray.subwords.normalizers import build_normalizer, parse_normalizer
from lexarray.subwords.published import classes
from lexarray.subwords.published.components import (
    SPACE_MARKER,
    component,
    marker_decoder,
    merges_for,
    metaspace,
    replace,
    split,
    stages,
)
from lexarray.subwords.published.settings import Settings, added_token
from lexarray.subwords.regex_parser import RegexParser
from lexarray.subwords.scheme_to_json import Json

# The fields that affect encoding, each with its number, type and default. The parser skips the others.
_MESSAGES: dict[str, dict[str, tuple[int, str, str]]] = {
    "Piece": {"text": (1, "bytes", ""), "score": (2, "float", ""), "type": (3, "int32", "1")},
    "Trainer": {
        "model_type": (3, "int32", "1"),
        "treat_whitespace_as_suffix": (24, "bool", ""),
        "byte_fallback": (35, "bool", ""),
    },
    "Normalizer": {
        "precompiled_charsmap": (2, "bytes", ""),
        "add_dummy_prefix": (3, "bool", "true"),
        "remove_extra_whitespaces": (4, "bool", "true"),
        "escape_whitespaces": (5, "bool", "true"),
    },
    "Model": {"pieces": (1, "Piece", ""), "trainer": (2, "Trainer", ""), "normalizer": (3, "Normalizer", "")},
}
_MODEL_TYPES = {1: "Unigram", 2: "BPE", 3: "word", 4: "char"}
_UNREACHABLE_SCORE = -1000.0
_MAX_EXTRA_IDS = 100_000


class PieceType(enum.IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class Piece(NamedTuple):
    text: str
    score: float = 0.0
    type: int = PieceType.NORMAL


@functools.cache
def _model_message() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory  # late, since few programs need it

    file = descriptor_pb2.FileDescriptorProto(name="sentencepiece.proto", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind, default) in fields.items():
            types = (
                {"type": "TYPE_MESSAGE", "type_name": f".{kind}"}
                if kind in _MESSAGES
                else {"type": f"TYPE_{kind.upper()}"}
            )
            label = "LABEL_REPEATED" if name == "pieces" else "LABEL_OPTIONAL"
            message.field.add(name=name, number=number, label=label, default_value=default or None, **types)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


class SentencePieceModel:
    """A parsed file. `charsmap` is its normalization rules as a Precompiled step, in a list that may be empty."""

    def __init__(self, content: bytes) -> None:
        from google.protobuf.message import DecodeError

        try:
            model = _model_message().FromString(content)
            self._pieces = [Piece(piece.text.decode(), piece.score, piece.type) for piece in model.pieces]
        except (DecodeError, UnicodeDecodeError):
            raise InputError("it is not a protocol buffer of pieces") from None
        if not (model.HasField("trainer") and model.HasField("normalizer")):
            raise InputError("it ends before its settings")
        if sum(piece.type == PieceType.UNKNOWN for piece in self._pieces) != 1:
            raise InputError("it does not have exactly one unknown piece")
        if not all(piece.text and math.isfinite(piece.score) for piece in self._pieces):
            raise InputError("a piece is empty, or its score is not a finite number")
        self._trainer, self._normalizer = model.trainer, model.normalizer
        self._kind = _MODEL_TYPES.get(model.trainer.model_type, str(model.trainer.model_type))
        if self._kind not in ("Unigram", "BPE"):
            raise UnsupportedError(f"SentencePiece's model type {self._kind}")
        if model.trainer.treat_whitespace_as_suffix or not model.normalizer.escape_whitespaces:
            raise UnsupportedError("SentencePiece's treat_whitespace_as_suffix, or escape_whitespaces=false")
        rules = base64.b64encode(model.normalizer.precompiled_charsmap).decode()
        self.charsmap = [component("Precompiled", precompiled_charsmap=rules)] if rules else []

    def _texts(self, *types: PieceType) -> list[str]:
        return [piece.text for piece in self._pieces if piece.type in types]

    def for_class(self, known: classes.TokenizerClass, settings: Settings) -> tuple[Json, list[Json]]:
        """The model with the ids of a class of transformers, and the added tokens that the class finds in it."""
        if self._kind != known.model:
            raise UnsupportedError(f"{known.name}Tokenizer on a {self._kind} model")
        pieces, extra = self._pieces, []
        if known is classes.XLM_ROBERTA:  # fairseq put four tokens of its own in place of the first three
            first = [Piece("<s>"), Piece("<pad>"), Piece("</s>"), Piece("<unk>", type=PieceType.UNKNOWN)]
            pieces = [*first, *pieces[3:], Piece("<mask>")]
        elif known is classes.T5:
            if not 0 <= (count := settings.get("extra_ids", int, 100)) <= _MAX_EXTRA_IDS:
                raise settings.invalid("extra_ids", count)
            extra = [f"<extra_id_{i}>" for i in reversed(range(count))]
            pieces = [*pieces, *map(Piece, extra)]
        added = [added_token(text, special=True) for text in self._texts(PieceType.CONTROL) + extra]
        added += [added_token(text, normalized=False) for text in self._texts(PieceType.USER_DEFINED)]
        return self._model(pieces) | {"byte_fallback": known is classes.LLAMA}, added

    def with_own_rules(self) -> tuple[Json, list[Json]]:
        """The stages and the model that give the ids of SentencePiece itself, and their added tokens."""
        symbols = sorted(self._texts(PieceType.USER_DEFINED), key=len, reverse=True)
        steps, splits = self._whitespace_rules()
        steps = self._normalization_around(symbols) + steps
        model = self._model([_with_effective_score(piece) for piece in self._pieces])
        if self._trainer.byte_fallback and self._kind == "Unigram":  # a byte's name in a text is not that byte
            splits.append(split("<(?=0x[0-9A-F]{2}>)") | {"behavior": "MergedWithPrevious"})
        if symbols and self._kind == "BPE":  # a user-defined symbol is one token, which is never merged
            splits.append(split("|".join(re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", symbol) for symbol in symbols)))
            model["ignore_merges"] = True
        spec = stages(steps, splits, marker_decoder(self._normalizer.add_dummy_prefix)) | {"model": model}
        return spec, [added_token(text, special=True) for text in self._texts(PieceType.UNKNOWN, PieceType.CONTROL)]

    def _normalization_around(self, symbols: list[str]) -> list[Json]:
        """User-defined symbols are not normalized, so private-use characters stand in for those that would be."""
        if not self.charsmap:
            return []
        normalize = build_normalizer(parse_normalizer(self.charsmap[0], RegexParser())).apply
        changed = [symbol for symbol in symbols if normalize(symbol) != symbol][:MAX_STEPS]
        stand_ins = [(symbol, chr(0x10FFFD - i)) for i, symbol in enumerate(changed)]
        # The Precompiled step maps each grapheme by itself, whereas these rules also compose Hangul letters.
        composition = [component("NFC")] if normalize("e\u0301") == "é" else []
        hiding = [replace(char, String=symbol) for symbol, char in stand_ins]
        return hiding + self.charsmap + composition + [replace(symbol, String=char) for symbol, char in stand_ins]

    def _whitespace_rules(self) -> tuple[list[Json], list[Json]]:
        """The steps of the normalizer and of the pre-tokenizer."""
        has_prefix, trims = self._normalizer.add_dummy_prefix, self._normalizer.remove_extra_whitespaces
        splits = not any(SPACE_MARKER in text[1:] for text in self._texts(PieceType.NORMAL, PieceType.USER_DEFINED))
        steps = [replace(" ", Regex=" {2,}")] if trims else []
        if has_prefix and trims and splits:  # the usual case, in a form for which `chunking` can cache words
            last_space = split(rf"\A{SPACE_MARKER}\z") | {"behavior": "Removed"}
            return steps, [metaspace("always"), last_space]
        steps += [replace("", Regex=r"\A | \z")] if trims else []
        steps += [component("Prepend", prepend=SPACE_MARKER)] if has_prefix else []
        return steps, [metaspace("never", splits)]

    def _model(self, pieces: list[Piece]) -> Json:
        unknown_id = next(i for i, piece in enumerate(pieces) if piece.type == PieceType.UNKNOWN)
        byte_fallback = self._trainer.byte_fallback
        if self._kind == "Unigram":
            rows = [[piece.text, piece.score] for piece in pieces]
            return component("Unigram", unk_id=unknown_id, byte_fallback=byte_fallback, vocab=rows)
        ranked = sorted((piece for piece in pieces if piece.type == PieceType.NORMAL), key=lambda piece: -piece.score)
        texts = [piece.text for piece in ranked]
        options = {"unk_token": pieces[unknown_id].text, "fuse_unk": True, "byte_fallback": byte_fallback}
        vocab = {piece.text: i for i, piece in enumerate(pieces)}
        return component("BPE", **options, vocab=vocab, merges=merges_for(texts, set(texts)))


def _with_effective_score(piece: Piece) -> Piece:
    """SentencePiece never matches an unused piece, and prefers long user-defined symbols."""
    if piece.type == PieceType.UNUSED:
        return piece._replace(score=_UNREACHABLE_SCORE)
    if piece.type == PieceType.USER_DEFINED:  # in single precision like the others, so that equal sums tie
        return piece._replace(score=float(np.float32(0.1 * (len(piece.text) - 1))))
    return piece
