"""The options of `lx.read`, and their validation."""

import unicodedata
from dataclasses import dataclass
from typing import Any, TypeAlias

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.options import check_choice, check_int, check_optional_int, short_repr

Column: TypeAlias = str | int  # a name, or an index from 0

FORMATS = ("csv", "json", "parquet", "xlsx", "fasttext", "conll", "kakaotalk", "lines")
FORMAT_ALIASES = {"tsv": "csv", "tab": "csv", "jsonl": "json", "ndjson": "json", "conllu": "conll"}


@dataclass(frozen=True)
class ReadOptions:
    """The validated options of `lx.read`. The field names are keys in the pickle of a Corpus, so they must stay.

    An empty `text` or `label` means that the column is detected by its name. `label=None` means no labels.
    """

    text: tuple[Column, ...] = ()
    label: tuple[Column, ...] | None = ()
    label_separator: str | None = None
    header: bool | None = None
    skip: int | None = None
    row_names: bool = False
    delimiter: str | None = None
    quotes: bool | None = None
    escape: str | None = None
    sheet: str | int | None = None
    format: str | None = None
    bad_rows: str = "error"
    # Only a Corpus that an earlier release pickled has other values for these.
    assumes_header: bool = False  # do not raise for an ambiguous header, since that release accepted it
    decodes_labels: bool = True  # decode printed lists, class numbers and escaped formulas
    detects_conll: bool = True
    detects_kakaotalk: bool = True

    @property
    def columns(self) -> tuple[Column, ...]:
        return *self.text, *(self.label or ())

    @property
    def names(self) -> set[str]:
        """The normalized names of the columns that were requested by name."""
        return {fold_name(column) for column in self.columns if isinstance(column, str)}

    def flags_given(self, *names: str) -> list[str]:
        """The flags of those of these options that are set."""
        return [f"--{name.replace('_', '-')}" for name in names if getattr(self, name)]


def check_read_options(text: Any = None, label: Any = None, **given: Any) -> ReadOptions:
    """Validates the keyword arguments of `lx.read`."""
    format, delimiter, separator = given.get("format"), given.get("delimiter"), given.get("label_separator")
    if delimiter in ("tab", "\\t") or (format in ("tsv", "tab") and not delimiter):
        given["delimiter"] = "\t"
    if format is not None:
        given["format"] = FORMAT_ALIASES.get(check_choice("format", format, [*FORMATS, *FORMAT_ALIASES]), format)
    for name in "delimiter", "escape":
        if (char := given.get(name)) is not None and (not isinstance(char, str) or len(char) != 1 or char in '"\r\n'):
            alternative = ", or the word tab" if name == "delimiter" else ""
            raise InputError(f"{name} must be one character{alternative}, not {short_repr(char)}.")
    if separator is not None and not (isinstance(separator, str) and separator):
        raise InputError(f"label_separator must be a non-empty string, such as ',', not {short_repr(separator)}.")
    for name in "header", "quotes":
        if not isinstance(given.get(name), bool | None):  # in pandas, header=0 means True
            raise InputTypeError(f"{name} must be True or False, not {short_repr(given[name])}. For titles, use skip=.")
    check_choice("bad_rows", given.get("bad_rows", "error"), ("error", "skip"))
    given["skip"] = check_optional_int("skip", given.get("skip"), 0)
    label_columns = None if label is False else _check_columns("label", label)
    return ReadOptions(_check_columns("text", text), label_columns, **given)


def _check_columns(role: str, given: Any) -> tuple[Column, ...]:
    columns = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return tuple(col if isinstance(col, str) else check_int(f"{role}, if not a name,", col, 0) for col in columns)


def fold_name(name: str) -> str:
    """Normalizes a name for comparison, ignoring case, spacing, Unicode form and a byte-order mark."""
    return " ".join(unicodedata.normalize("NFC", name).lstrip("\ufeff").casefold().split())
