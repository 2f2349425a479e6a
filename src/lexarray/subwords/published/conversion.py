"""Converts a vocabulary file and the settings beside it to a tokenizer.json with the ids of transformers."""

import itertools
from pathlib import Path
from typing import NamedTuple

from lexarray.base.errors import InputError, ReadError
from lexarray.base.options import MAX_ID, short_repr
from lexarray.subwords import added_tokens
from lexarray.subwords.conventions import Conventions
from lexarray.subwords.json_object import JsonObject
from lexarray.subwords.published import classes, components, vocab_files
from lexarray.subwords.published.classes import TokenizerClass
from lexarray.subwords.published.components import component, steps_of
from lexarray.subwords.published.files import Format, PublishedFiles, explaining, format_of, read_bytes
from lexarray.subwords.published.model_inputs import conventions_of
from lexarray.subwords.published.sentencepiece_file import SentencePieceModel
from lexarray.subwords.published.settings import Settings
from lexarray.subwords.published.tiktoken_file import read_tiktoken
from lexarray.subwords.scheme_to_json import Json
from lexarray.subwords.tokenizer import parse_json

# The settings that change one option of one kind of step, whatever the class.
_STEP_OPTIONS = [
    ("do_lower_case", "BertNormalizer", "lowercase"),
    ("strip_accents", "BertNormalizer", "strip_accents"),
    ("tokenize_chinese_chars", "BertNormalizer", "handle_chinese_chars"),
    ("add_prefix_space", "ByteLevel", "add_prefix_space"),
    ("add_prefix_space", "RobertaProcessing", "add_prefix_space"),
    ("trim_offsets", "ByteLevel", "trim_offsets"),
    ("trim_offsets", "RobertaProcessing", "trim_offsets"),
]


class Converted(NamedTuple):
    """A tokenizer.json as bytes and parsed, the format that it came from, and what the settings add to it."""

    source: bytes
    spec: Json
    format: Format
    roles: dict[str, str]
    conventions: Conventions


class _Draft(NamedTuple):
    """A tokenizer.json without the settings' tokens. `known` is the class whose template it is to get."""

    spec: Json
    known: TokenizerClass | None = None
    added: tuple[Json, ...] = ()


def convert(files: PublishedFiles, path: Path, settings: Settings, pattern: str | None) -> Converted:
    content = read_bytes(path)
    with explaining(path, content, kind := format_of(path, content)):
        if kind is Format.TOKENIZER_JSON and vocab_files.is_vocab_json(fields := parse_json(content)):
            kind = Format.VOCAB_JSON
    if pattern is not None and kind is not Format.TIKTOKEN:
        raise InputError(f"{path} is not a .tiktoken file, and has its own rules for splitting. Leave out pattern.")
    with explaining(path, content, kind):
        if kind is Format.TOKENIZER_JSON:
            if not JsonObject("file", fields).has("model", dict):
                raise InputError("it has no model")
            if settings.is_empty:
                return Converted(content, fields, kind, {}, conventions_of(settings, None, fields))
            draft = _from_tokenizer_json(fields, settings)
        elif kind is Format.VOCAB_TXT:
            draft = _from_vocab_txt(content, path, settings)
        elif kind is Format.VOCAB_JSON:
            draft = _from_vocab_json(fields, path, files.merges(path), settings)
        elif kind is Format.SENTENCEPIECE:
            draft = _from_sentencepiece(SentencePieceModel(content), path, settings)
        else:
            draft = _Draft(read_tiktoken(content, pattern, path))
        spec = {"version": "1.0", "truncation": None, "padding": None, "post_processor": None} | draft.spec
        roles = {role: token["content"] for role, token in settings.role_tokens().items()}
        ids = _add_tokens(spec, draft, settings)
        if post_processor := _post_processor(draft.known, settings, roles, ids, kind is Format.TOKENIZER_JSON):
            spec["post_processor"] = post_processor
        conventions = conventions_of(settings, draft.known or classes.class_of(settings), spec)
        return Converted(components.serialize(spec), spec, kind, roles, conventions)


def _from_tokenizer_json(spec: Json, settings: Settings) -> _Draft:
    """transformers builds the stages anew from the class. That is wrong for a file with steps that the class lacks."""
    known = None if classes.is_generic(settings) else classes.class_of(settings)
    steps = steps_of(spec, "normalizer", "pre_tokenizer")
    if known is not None and _is_of_class(spec, steps, known):
        tokens = _model_ids(spec).keys() | _own_added_tokens(spec)
        settings.set_defaults({role: token for role, token in known.tokens.items() if _content(token) in tokens})
        if not settings.has_tokenizer_config:
            for step, (key, kind, option) in itertools.product(steps, _STEP_OPTIONS):
                settings.set_defaults({key: step.get(option)} if step["type"] == kind else {})
        return _Draft(spec | known.stages(settings, [step for step in steps if step["type"] == "Precompiled"]), known)
    for step in steps_of(spec, "normalizer", "pre_tokenizer", "post_processor"):
        for key, kind, option in _STEP_OPTIONS:
            applies = key in settings.overrides or not classes.is_generic(settings)
            if applies and step.get("type") == kind and (value := settings.flag(key)) is not None:
                step[option] = value
    return _Draft(spec)


def _is_of_class(spec: Json, steps: list[Json], known: TokenizerClass) -> bool:
    has_its_steps = bool(steps) and all(step.get("type") in known.replaces.split() for step in steps)
    return has_its_steps and spec.get("version") != "2.0" and spec["model"].get("type") in (None, known.model)


def _content(token: str | Json) -> str:
    return token if isinstance(token, str) else token["content"]


def _model_ids(spec: Json) -> Json:
    vocab = spec["model"].get("vocab")
    if isinstance(vocab, list) and all(type(row) is list and row and type(row[0]) is str for row in vocab):
        return {row[0]: i for i, row in enumerate(vocab)}
    if not isinstance(vocab, dict):
        raise InputError("its vocab is not a list of tokens")
    return vocab


def _own_added_tokens(spec: Json) -> dict[str, Json]:
    entries = JsonObject("file", spec).get("added_tokens", list, [])
    added_tokens.parse_added_tokens(entries, False)  # validates them
    return {token["content"]: token for token in entries}


def _stated_class(settings: Settings, kind: Format, path: Path) -> TokenizerClass | None:
    """The class that the settings name for a file without stages of its own, or None if they name none."""
    known = classes.class_of(settings)
    if known is not None and known.format is kind:
        return known
    # A model may shift the ids of a SentencePiece file, and only tokenizer.model is read without a class of its own.
    needs_class = kind is Format.SENTENCEPIECE and path.name.lower() != "tokenizer.model"
    if (settings.class_name in classes.GENERIC_NAMES and not needs_class) or not (
        settings.class_name or settings.model_type
    ):
        return None
    name = settings.class_name or f"the tokenizer of {short_repr(settings.model_type)} models"
    raise ReadError(
        f"lexarray does not implement {name[:100]} on a {kind} ({path}). Create a tokenizer.json with "
        "transformers.AutoTokenizer.from_pretrained(model).save_pretrained(folder), or name another class with "
        "config={'tokenizer_class': ...}."
    )


def _from_vocab_txt(content: bytes, path: Path, settings: Settings) -> _Draft:
    vocab = vocab_files.read_vocab_txt(content)
    stated = _stated_class(settings, Format.VOCAB_TXT, path)
    known = stated or vocab_files.infer_word_piece_class(vocab)
    settings.set_defaults(known.tokens)
    model = vocab_files.word_piece(vocab, settings.role_tokens().get("unk_token", {}).get("content"))
    if settings.flag("do_lower_case") is None and not (stated and settings.has_tokenizer_config):
        settings.set_defaults(vocab_files.infer_case(vocab, path))
    return _Draft(known.stages(settings, []) | {"model": model}, known)


def _from_vocab_json(vocab: dict[str, int], path: Path, merges_path: Path, settings: Settings) -> _Draft:
    known = _stated_class(settings, Format.VOCAB_JSON, path) or vocab_files.infer_bpe_class(vocab, path)
    settings.set_defaults(known.tokens)
    with explaining(merges_path, content := read_bytes(merges_path), "merges.txt"):
        model = component("BPE", **known.model_options, vocab=vocab, merges=vocab_files.read_merges(content))
    return _Draft(known.stages(settings, []) | {"model": model}, known)


def _from_sentencepiece(file: SentencePieceModel, path: Path, settings: Settings) -> _Draft:
    if (known := _stated_class(settings, Format.SENTENCEPIECE, path)) is None:
        spec, added = file.with_own_rules()
        return _Draft(spec, None, tuple(added))
    settings.set_defaults(known.tokens)
    model, added = file.for_class(known, settings)
    return _Draft(known.stages(settings, file.charsmap) | {"model": model}, known, tuple(added))


def _add_tokens(spec: Json, draft: _Draft, settings: Settings) -> dict[str, int]:
    """Adds the settings' tokens to the file's. Returns the ids of those that the model has, and not of new ones."""
    model_ids, in_file = _model_ids(spec), _own_added_tokens(spec)
    numbered = {token["content"]: token for token in settings.numbered_tokens()}
    tokens = in_file | numbered if settings.get("added_tokens_decoder", dict, None) else numbered | in_file
    stated = set(tokens)
    next_id = len(spec["model"]["vocab"]) + sum(content not in model_ids for content in tokens)
    with_roles = list(settings.role_tokens().values())
    for token in *with_roles, *draft.added, *settings.listed_tokens():
        if (content := token["content"]) and content not in tokens:
            tokens[content] = token | {"id": model_ids.get(content, next_id)}
            next_id += content not in model_ids
    for token in with_roles:
        if token["content"]:
            tokens[token["content"]] = tokens[token["content"]] | {"special": True}
    if not all(type(token["id"]) is int and token["id"] <= MAX_ID for token in tokens.values()):
        raise InputError("its vocab does not give each token a non-negative integer id")
    spec["added_tokens"] = sorted(tokens.values(), key=lambda token: token["id"])
    return {content: token["id"] for content, token in tokens.items() if content in model_ids or content in stated}


def _post_processor(
    known: TokenizerClass | None, settings: Settings, roles: dict[str, str], ids: dict[str, int], has_own: bool
) -> Json | None:
    """The post-processor that replaces the file's, if any. `ids` has only the tokens that the model was made with."""
    pair = known.template if known else ""
    if not pair:
        keys = [key for key in ("add_bos_token", "add_eos_token") if settings.flag(key) is not None]
        if not keys or (has_own and settings.overrides.keys().isdisjoint(keys)):
            return None
        names = [role for role in ("bos", "eos") if settings.flag(f"add_{role}_token") and f"{role}_token" in roles]
        first = ["bos"] * ("bos" in names) + ["$A"] + ["eos"] * ("eos" in names)
        pair = " ".join(first + [f"{name}:1".replace("$A", "$B") for name in first])
    pieces = []
    for name, _, type_id in (piece.partition(":") for piece in pair.split()):
        token = name if name[0] == "$" else roles.get(f"{name}_token", "")
        if name[0] != "$" and token not in ids:
            if has_own:
                return None
            raise InputError(f"it lacks its {name}_token, {short_repr(token)}")
        pieces.append((token, int(type_id or 0)))
    if known in (classes.ROBERTA, classes.MPNET, classes.CLIP):  # their post-processor also says how spans are trimmed
        start, end = ([token, ids[token]] for token, _ in (pieces[0], pieces[-1]))
        is_roberta = known is classes.ROBERTA
        trims = settings.flag("trim_offsets") is not False if is_roberta else known is classes.MPNET
        has_prefix = is_roberta and bool(settings.flag("add_prefix_space"))
        return component("RobertaProcessing", sep=end, cls=start, trim_offsets=trims, add_prefix_space=has_prefix)
    # One text is the first text with the tokens before it, and those that end the pair.
    first_at, second_at = ([token for token, _ in pieces].index(text) for text in ("$A", "$B"))
    single = pieces[: first_at + 1] + [(token, 0) for token, _ in pieces[second_at + 1 :]]
    return components.template(single, pieces, ids)
