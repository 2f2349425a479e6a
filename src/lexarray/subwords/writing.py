"""An Encoder as a tokenizer.json, in version 1.0 of the format, which tokenizers 0.22 reads too."""

import json
from typing import Any, Protocol

from lexarray.base.errors import InputError
from lexarray.subwords import scheme_to_json
from lexarray.subwords.learned import PREFIX, LearnedBPE
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.scheme_to_json import Json
from lexarray.subwords.tokenizer import Tokenizer
from lexarray.words.scheme import CharClass, Scheme
from lexarray.words.vocabulary import Lexicon


class EncoderParts(Protocol):
    """What is written of a fitted Encoder."""

    @property
    def params(self) -> Any: ...
    @property
    def scheme(self) -> Scheme: ...
    @property
    def lexicon(self) -> Lexicon: ...
    @property
    def bpe(self) -> LearnedBPE | None: ...
    @property
    def tokenizer(self) -> Tokenizer | None: ...
    @property
    def start_and_end(self) -> tuple[list[int], list[int]]: ...


def require_writable(scheme: Scheme, buckets: int | None) -> None:
    if cause := scheme_to_json.obstacle(scheme) or (buckets and "buckets"):
        raise InputError(
            f"A tokenizer.json cannot express {cause}, so its ids would differ. Fit an encoder without that, or save "
            "this one in lexarray's own format."
        )


def tokenizer_json(model: EncoderParts) -> str:
    """Reserved tokens are not listed as added ones, which tokenizers would look for in users' texts."""
    scheme = model.scheme
    if (tokenizer := model.tokenizer) is not None:
        framing = (
            {} if model.start_and_end == (tokenizer.start, tokenizer.end) else {"post_processor": _template(model)}
        )
        return tokenizer.written({"truncation": None, "padding": None} | framing)
    require_writable(scheme, model.params.buckets)
    if isinstance(scheme, SubwordScheme):
        raise InputError("This encoder has a vocabulary of its own for a tokenizer that was read. Keep it with .save.")
    spec: Json = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [],
        "normalizer": scheme_to_json.normalizer(scheme),
        "pre_tokenizer": scheme_to_json.pre_tokenizer(scheme),
        "post_processor": _template(model),
        "decoder": _decoder(model),
        "model": _whole_words(model) if model.bpe is None else _pieces(model),
    }
    return json.dumps(spec, ensure_ascii=False)


def _template(model: EncoderParts) -> Json | None:
    start, end = model.params.start_tokens, model.params.end_tokens
    if not start and not end:
        return None

    def pieces(before: tuple[str, ...], text: str, kind: int) -> list[Json]:
        opening, closing = (
            [{"SpecialToken": {"id": token, "type_id": kind}} for token in side] for side in (before, end)
        )
        return [*opening, {"Sequence": {"id": text, "type_id": kind}}, *closing]

    ids = model.lexicon.reserved
    return {
        "type": "TemplateProcessing",
        "single": pieces(start, "A", 0),
        "pair": pieces(start, "A", 0) + pieces((), "B", 1),
        "special_tokens": {token: {"id": token, "ids": [ids[token]], "tokens": [token]} for token in (*start, *end)},
    }


def _decoder(model: EncoderParts) -> Json | None:
    steps: list[Json] = [] if model.bpe is None else [{"type": "ByteFallback"}]
    if not model.scheme.glue:
        steps.append({"type": "Fuse"})
    elif model.bpe is not None:
        steps.append({"type": "WordPiece", "prefix": PREFIX, "cleanup": False})
    return {"type": "Sequence", "decoders": steps} if steps else None


def _pieces(model: EncoderParts) -> Json:
    assert model.bpe is not None
    tokens = model.lexicon.tokens
    # A merge or a letter is the only way to a token, so only a reserved token that is a letter needs hiding.
    vocab = _numbered(
        model, {token for token in model.lexicon.reserved if len(token.removeprefix(PREFIX)) == 1}, tokens
    )
    merges = [[tokens[left], tokens[right]] for left, right, _ in model.bpe.merges.tolist()]
    return {"type": "BPE", "continuing_subword_prefix": PREFIX, "byte_fallback": True, "vocab": vocab, "merges": merges}


def _whole_words(model: EncoderParts) -> Json:
    scheme, unknown, tokens = model.scheme, model.params.unknown, model.lexicon.tokens
    in_words = {CharClass.PART, CharClass.MARK, CharClass.TRAIL, CharClass.INNER, CharClass.JOINER, CharClass.QUOTE}
    spelled = {
        token
        for token in model.lexicon.reserved
        if token != unknown and (len(token) == 1 or (scheme.glue and in_words.issuperset(map(scheme.kind, token))))
    }
    if unknown is not None:
        return {"type": "WordLevel", "vocab": _numbered(model, spelled, tokens), "unk_token": unknown}
    # Only BPE can leave a word out. It finds a known word whole, and spells any other by its letters, which it
    # drops since it has none: a word of one letter is listed with the mark of a word's end.
    gap = _gap(model) if scheme.glue else ""
    marked = [token + gap * (len(token) == 1) for token in tokens]
    affixes = {"continuing_subword_prefix": gap, "end_of_word_suffix": gap} if gap else {}
    return {"type": "BPE", "ignore_merges": True, **affixes, "vocab": _numbered(model, spelled, marked), "merges": []}


def _gap(model: EncoderParts) -> str:
    """A character that no token of a text has."""
    scheme = model.scheme
    return next(char for char in " " + getattr(scheme, "separator", "") if scheme.kind(char) is CharClass.GAP)


def _numbered(model: EncoderParts, hidden: set[str], spellings: list[str]) -> dict[str, int]:
    """A `hidden` token, which no text may give, is spelled so that none can."""
    gap = _gap(model) if model.scheme.glue else " "
    vocab: dict[str, int] = {}
    taken = set(spellings)
    for at, (token, spelling) in enumerate(zip(model.lexicon.tokens, spellings, strict=True)):
        # A given token that holds a gap is no text's either, and must not pass for a marked letter.
        is_letter = (len(token) == 2 and gap in token) or (len(token) == 3 and token[0] == token[2] == gap)
        if (
            token in hidden
            or not scheme_to_json.is_writable(token)
            or (is_letter and model.params.unknown is None and model.bpe is None)
        ):
            spelling = ascii(token)[1:-1] + gap * 3
            while spelling in taken:
                spelling += gap
            taken.add(spelling)
        vocab[spelling] = at
    return vocab
