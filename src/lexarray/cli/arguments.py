"""The groups of options that several commands share."""

import dataclasses
import functools
import inspect
import os
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lexarray as lx
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.cli import word_lists
from lexarray.cli.paths import embedder_name, open_embedder
from lexarray.files.corpus import opened
from lexarray.files.request import checked
from lexarray.korean import kiwi
from lexarray.words.stop_lists import STOP_LISTS

Files = Annotated[list[str], Argument(help="Files or folders of texts; - for standard input.", show_default=False)]
Threads = Annotated[int | None, Option(help="By default, all cores.")]
Seed = Annotated[int, Option(help="Seed of the random numbers.")]
Moved = Annotated[str | None, Option("--embedder", help="Where the model's embedder lies now: a folder or hub name.")]
Whole = Annotated[bool, Option("--whole", help="Save the embedder's weights too, for a machine without a network.")]
FormulaGuard = Annotated[
    bool, Option(help="In CSV and TSV, put an apostrophe before a cell that a spreadsheet would run as a formula.")
]
Html = Annotated[Path | None, Option("--html", help="Also write a self-contained web page.")]


def _accept_any_kiwi(is_given: bool) -> None:
    if is_given:
        os.environ[kiwi.ANY_VERSION] = "1"


AnyKiwi = Annotated[
    bool, Option("--any-kiwi", callback=_accept_any_kiwi, help="Open a model that another version of Kiwi made.")
]


def typed_text(argument: str) -> str:
    """Under an ASCII locale, Python leaves the other bytes of an argument undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


@dataclasses.dataclass
class Reading:
    text: Annotated[
        list[str] | None, Option(help="The column of texts: a name, or a number from 0. Repeat to join.")
    ] = None
    label: Annotated[list[str] | None, Option(help="The column of labels. Repeat for several columns of 0 and 1.")] = (
        None
    )
    no_label: Annotated[bool, Option("--no-label", help="Read no labels, whatever the columns are called.")] = False
    label_separator: Annotated[str | None, Option(help="What parts the labels within one cell.")] = None
    encoding: Annotated[str, Option(help="Such as cp949 or cp1252. It is never guessed.")] = "utf-8"
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None
    skip: Annotated[int | None, Option(help="How many lines stand above the table.")] = None
    row_names: Annotated[bool, Option("--row-names", help="Rows start with a name that the header lacks.")] = False
    delimiter: Annotated[str | None, Option(help="A table's separator: one character, or tab.")] = None
    quotes: Annotated[bool | None, Option(help="Whether double quotes enclose cells.")] = None
    escape: Annotated[str | None, Option(help="What stands before a quote inside a cell, if it is not doubled.")] = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None
    format: Annotated[
        str | None, Option("--input-format", help="csv, tsv, json, parquet, xlsx, fasttext or lines.")
    ] = None
    bad_rows: Annotated[str, Option(help="error, or skip to leave them out and list them.")] = "error"

    def open(self, files: list[str], labels: bool = True, live: bool = False) -> lx.Corpus:
        """Without `labels`, only a column that was named is looked for."""
        settings = {name: value for name, value in vars(self).items() if name not in ("encoding", "no_label")}
        for role in "text", "label":
            settings[role] = [int(name) if name.isdecimal() else name for name in settings[role] or ()]
        if self.no_label and self.label:
            raise InputError("--label and --no-label contradict each other. Leave one out.")
        if self.no_label or not (labels or self.label):
            settings["label"] = False
        return opened(files, self.encoding, checked(**settings), live)


@dataclasses.dataclass
class Embedding:
    embedder: Annotated[
        str | None, Option(help="A pretrained model: a folder, owner/name on the hub, or a file of word vectors.")
    ] = None
    quantized: Annotated[bool | None, Option("--quantized", help="Use its 8-bit weights, which are faster.")] = None
    long_texts: Annotated[str | None, Option(help="Beyond its window: average (the default) or cut.")] = None
    prompt: Annotated[str | None, Option(help="What to put before each text.")] = None
    provider: Annotated[str | None, Option(help="onnxruntime's, such as CUDAExecutionProvider.")] = None

    def files(self) -> list[Path]:
        """What no output may replace."""
        path = Path(self.embedder or "")
        return [] if self.embedder is None else [path, *path.glob("*.*"), *path.glob("*/*.*")]

    def moved(self) -> str | None:
        """For a saved model, `--embedder` only says where its embedder lies now."""
        if self != Embedding(self.embedder):
            raise InputError("A saved model has its own settings. Leave out the options of --embedder.")
        return self.embedder

    def open(self) -> lx.Embedder | None:
        settings = {name: value for name, value in vars(self).items() if value is not None}
        if settings.pop("embedder", None) is None:
            if settings:
                raise InputError("--quantized, --long-texts, --prompt and --provider need a model. Add --embedder.")
            return None
        assert self.embedder is not None
        settings |= {"providers": [settings.pop("provider")]} if self.provider else {}
        return (
            open_embedder(self.embedder).set_params(**settings).fit()
            if os.path.isfile(self.embedder)
            else lx.Embedder(embedder_name(self.embedder), **settings)
        )


@dataclasses.dataclass
class Cutting:
    unit: Annotated[str | None, Option(help="word, space, char, korean, or auto, which decides by script.")] = None
    lower: Annotated[bool | None, Option(help="Make everything lower case (the default).")] = None
    symbols: Annotated[bool | None, Option(help="Make each punctuation mark and emoji a token.")] = None
    remove: Annotated[list[str] | None, Option(help="punctuation, digits, html or accents; commas between.")] = None
    unify: Annotated[
        list[str] | None,
        Option(help="Which look-alike spellings are one, such as widths; or none."),
    ] = None
    stop_words: Annotated[
        list[str] | None, Option(help="Words with commas between, a file of them, or english or korean.")
    ] = None
    min_length: Annotated[int | None, Option(help="Leave out words of fewer characters.")] = None
    stem: Annotated[str | None, Option(help="Cut words to their stems in this language, such as english.")] = None
    ngrams: Annotated[str | None, Option(help="The shortest and longest n-gram, such as 1-2.")] = None
    user_words: Annotated[list[str] | None, Option(help="Korean words to keep whole; given as stop words are.")] = None
    tags: Annotated[list[str] | None, Option(help="Korean parts of speech to keep, such as NN,VA.")] = None
    engine: Annotated[str | None, Option(help="For Korean: kiwi (the default), or native, which is built in.")] = None
    split_affixes: Annotated[bool | None, Option("--split-affixes", help="For Korean: part prefixes and roots.")] = None

    def files(self) -> list[str]:
        return list(filter(word_lists.is_file, [*(self.stop_words or ()), *(self.user_words or ())]))

    def analyzer(self, encoding: str) -> Any:
        """An `analyzer=` argument. Without `--unit`, that is the changes to the command's default, if any."""
        settings: dict[str, Any] = {name: value for name, value in vars(self).items() if value not in (None, [])}
        for name in settings.keys() & {"remove", "unify", "tags"}:
            settings[name] = [word.strip() for item in settings[name] for word in item.split(",") if word.strip()]
        for name in settings.keys() & {"stop_words", "user_words"}:
            entries = (entry for item in settings[name] for entry in word_lists.entries(item, encoding))
            settings[name] = [(word, tag) if tag and name == "user_words" else word for word, tag in entries]
        for name in STOP_LISTS.keys() & {word for item in self.stop_words or () for word in item.split(",")}:
            settings["stop_words"] = [word for word in settings["stop_words"] if word != name] + STOP_LISTS[name]
        if settings.get("unify") == ["none"]:
            settings["unify"] = []
        if self.ngrams is not None:
            ends = self.ngrams.replace(",", " ").replace("-", " ").split()
            if len(ends) not in (1, 2) or not all(map(str.isdecimal, ends)):
                raise InputError(
                    f"--ngrams takes the shortest and longest length, such as 1-2, not {short_repr(self.ngrams)}."
                )
            settings["ngrams"] = int(ends[0]), int(ends[-1])
        if korean := {
            name: settings.pop(name) for name in ("user_words", "tags", "engine", "split_affixes") if name in settings
        }:
            if self.unit not in (None, "auto", "korean"):
                raise InputError(
                    f"--{min(korean).replace('_', '-')} is for Korean morphemes. Use --unit korean or auto."
                )
            settings |= {"unit": lx.Korean(**korean)} if self.unit == "korean" else {"unit": "auto", "korean": korean}
        return (settings or None) if self.unit in (None, "auto") else lx.Analyzer(**settings)


_PANELS = {Reading: "Reading files", Cutting: "Cutting texts into tokens", Embedding: "Pretrained embeddings"}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each dataclass parameter as a panel of options. The command gets the dataclass."""
    own = inspect.signature(command).parameters
    groups = {name: kind for name, kind in typing.get_type_hints(command).items() if kind in _PANELS}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {
            name: kind(*(values.pop(field.name) for field in dataclasses.fields(kind))) for name, kind in groups.items()
        }
        command(**built, **values)

    parameters = [parameter for name, parameter in own.items() if name not in groups]
    for kind in groups.values():
        for parameter in inspect.signature(kind).parameters.values():
            parameter.annotation.__metadata__[0].rich_help_panel = _PANELS[kind]
            parameters.append(parameter)
    run.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def panel(title: str) -> Callable[..., Any]:
    """`Option`, for those that the help lists under this title."""
    return functools.partial(Option, rich_help_panel=title)
