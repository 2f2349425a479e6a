"""What the user asked to read."""

import unicodedata
from dataclasses import dataclass
from typing import Any, TypeAlias

from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError

Column: TypeAlias = str | int

FORMATS = ("csv", "json", "parquet", "xlsx", "fasttext", "lines")
ALIASES = {"tsv": "csv", "tab": "csv", "jsonl": "json", "ndjson": "json"}


@dataclass(frozen=True)
class ReadOptions:
    """The options of `lx.read`, checked. No columns means the obvious one, and `label=None` means no labels."""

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
    assumes_header: bool = False  # its header, or that it has none, was accepted when it was made
    decodes_labels: bool = True  # printed lists, class numbers and formula guards

    @property
    def columns(self) -> tuple[Column, ...]:
        return *self.text, *(self.label or ())

    @property
    def names(self) -> set[str]:
        """The columns that were asked for by name, folded."""
        return {folded(column) for column in self.columns if isinstance(column, str)}


def checked(text: Any = None, label: Any = None, **given: Any) -> ReadOptions:
    if given.get("delimiter") in ("tab", "\\t") or (given.get("format") in ("tsv", "tab") and not given["delimiter"]):
        given["delimiter"] = "\t"
    if (format := given.get("format")) is not None:
        given["format"] = ALIASES.get(format, options.check_choice("format", format, [*FORMATS, *ALIASES]))
    for name in "delimiter", "escape":
        if (mark := given.get(name)) is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n'):
            raise InputError(f"{name} must be one character, or the word tab, not {options.short_repr(mark)}.")
    if (mark := given.get("label_separator")) is not None and not (isinstance(mark, str) and mark):
        raise InputError(
            f"label_separator must be what stands between labels, such as ',', not {options.short_repr(mark)}."
        )
    for name in "header", "quotes":
        if given.get(name) is not None and not isinstance(given[name], bool):  # pandas's header=0 means True
            raise InputTypeError(
                f"{name} must be True or False, not {options.short_repr(given[name])}. For titles, use skip=."
            )
    options.check_choice("bad_rows", given.get("bad_rows", "error"), ("error", "skip"))
    given["skip"] = options.check_optional_int("skip", given.get("skip"), 0)
    return ReadOptions(_columns("text", text), None if label is False else _columns("label", label), **given)


def _columns(role: str, given: Any) -> tuple[Column, ...]:
    listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return tuple(
        one if isinstance(one, str) else options.check_int(f"{role}, unless a name,", one, 0) for one in listed
    )


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).lstrip("\ufeff").casefold().split())
