"""The settings that transformers reads from tokenizer_config.json and the files beside it."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from lexarray.base.errors import InputTypeError, ReadError
from lexarray.base.options import check_choice, short_repr
from lexarray.subwords.published.files import PublishedFiles
from lexarray.subwords.scheme_to_json import Json

Value = TypeVar("Value")
ROLES = "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"
_TOKEN_LISTS = "additional_special_tokens", "extra_special_tokens"
_OTHER_KEYS = """
    tokenizer_class do_lower_case strip_accents keep_accents tokenize_chinese_chars add_prefix_space trim_offsets legacy
    add_bos_token add_eos_token extra_ids added_tokens_decoder split_special_tokens padding_side truncation_side
    model_input_names pad_token_type_id
""".split()
_FLAGS = "single_word", "lstrip", "rstrip", "normalized", "special"


def added_token(content: str, **flags: bool) -> Json:
    """An entry of "added_tokens" without its id."""
    return {"content": content, **dict.fromkeys(_FLAGS, False), "normalized": not flags.get("special"), **flags}


class Settings:
    """The merged settings. A value of null counts as absent, unless it is a token's.

    Attributes:
        has_tokenizer_config: whether the model has that file. Only then do a class's defaults always apply.
        overrides: the user's own settings.
        model: the model's config.json.
    """

    def __init__(self, files: PublishedFiles, overrides: Mapping[str, Any] | None) -> None:
        if not isinstance(overrides, Mapping | None):
            raise InputTypeError(f"config must be a dict of settings, not {short_repr(overrides)}.")
        self.overrides, self._name = dict(overrides or {}), files.name
        for key in self.overrides:
            check_choice("A key of config", key, [*_OTHER_KEYS, *ROLES, *_TOKEN_LISTS])
        stated = files.json("tokenizer_config.json")
        self.has_tokenizer_config = stated is not None
        self.model = files.json("config.json") or {}
        self._values, self._legacy_ids = stated or {}, {}
        if "added_tokens_decoder" not in self._values:  # which replaced these two files
            self._values |= files.json("special_tokens_map.json") or {}
            self._legacy_ids = files.json("added_tokens.json") or {}
        self._values |= self.overrides

    @property
    def is_empty(self) -> bool:
        return not (self._values or self._legacy_ids or self.model_type or self.class_name)

    @property
    def model_type(self) -> str:
        return name if isinstance(name := self.model.get("model_type"), str) else ""

    @property
    def class_name(self) -> str:
        """The stated tokenizer class, without "Fast"."""
        name = self.get("tokenizer_class", str, "") or self.model.get("tokenizer_class")
        return name.removesuffix("Fast") if isinstance(name, str) else ""

    def get(self, key: str, kind: type[Any], default: Value) -> Value:
        value: Any = self._values.get(key)
        if value is not None and type(value) is not kind:
            raise self.invalid(key, value)
        return default if value is None else cast(Value, value)

    def flag(self, key: str) -> bool | None:
        return self.get(key, bool, None)

    def set_defaults(self, defaults: Json) -> None:
        self._values = defaults | self._values

    def invalid(self, key: str, value: object) -> ReadError:
        return ReadError(
            f"The setting {key} of {self._name} cannot be {short_repr(value)}. Correct it in tokenizer_config.json "
            "or the files beside it, or in config=."
        )

    def role_tokens(self) -> dict[str, Json]:
        """The token of each role, such as "pad_token", in the order in which transformers gives new ones their ids."""
        named = {key: self._values.get(key) for key in ROLES}
        named |= {key: value for key, value in self._values.items() if key.endswith("_token") and type(value) is str}
        if isinstance(extra := self._values.get("extra_special_tokens"), dict):
            named |= extra
        return {key: self._token(key, value) | {"special": True} for key, value in named.items() if value}

    def listed_tokens(self) -> list[Json]:
        """The special tokens that have no role."""
        keys = [key for key in _TOKEN_LISTS if not isinstance(self._values.get(key), dict)]
        return [self._token(key, value) for key in keys for value in self.get(key, list, list[Any]())]

    def numbered_tokens(self) -> list[Json]:
        """The added tokens whose ids the settings state, in id order."""
        tokens = []
        for key, value in self.get("added_tokens_decoder", dict, dict[Any, Any]()).items():
            if not (str(key).isdecimal() and len(str(key)) < 10 and isinstance(value, dict)):
                raise self.invalid("added_tokens_decoder", {key: value})
            tokens.append(self._token("added_tokens_decoder", value, special=False) | {"id": int(key)})
        special = {token["content"] for token in (*self.role_tokens().values(), *self.listed_tokens())}
        for content, token_id in self._legacy_ids.items():
            if type(token_id) is not int:
                raise self.invalid("added_tokens.json", {content: token_id})
            tokens.append(added_token(content, special=content in special) | {"id": token_id})
        return sorted(tokens, key=lambda token: token["id"])

    def _token(self, key: str, value: Any, special: bool = True) -> Json:
        fields = value if isinstance(value, dict) else {"content": value}
        flags = {"special": special} | {flag: fields[flag] for flag in _FLAGS if fields.get(flag) is not None}
        if type(fields.get("content")) is not str or any(type(flag) is not bool for flag in flags.values()):
            raise self.invalid(key, value)
        return added_token(fields["content"], **flags)
