"""The options and groups of options that several commands share."""

import dataclasses
import functools
import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar

from typer import Argument, Option

import lexarray as lx
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.cli import paths, word_lists
from lexarray.cli.terminal import print_message
from lexarray.files import corpus, read_options
from lexarray.korean import kiwi
from lexarray.words.stop_lists import STOP_LISTS

_INTEGER = re.compile(r"\d{1,100}")  # int() rejects thousands of digits
_KOREAN_OPTIONS = ("user_words", "tags", "engine", "split_affixes")
_FORMAT_HELP = "csv, tsv, json, parquet, xlsx, fasttext, conll, kakaotalk or lines. By default, it is detected."
_UNIT_HELP = (
    "word, space, char, korean (morphemes), or auto (by the script of each word). Without --unit, the options below "
    "adjust the command's default: auto for train, embed, index, keywords and tokenize; word for vectorize and "
    "inspect. If the default is word, an option for Korean changes it to auto."
)


def _allow_any_kiwi(is_given: bool) -> None:
    if is_given:
        os.environ[kiwi.ANY_VERSION] = "1"


Repeated = list[str] | None  # an option that can be given several times
Files = Annotated[list[str], Argument(help="Files or folders of texts, or - for standard input.", show_default=False)]
Threads = Annotated[int | None, Option(help="Number of threads. By default, one for each core.")]
Device = Annotated[str | None, Option(help="Where a network runs: cpu, cuda or mps. By default a GPU, if any.")]
Seed = Annotated[int, Option(help="Random seed.")]
EmbedderPath = Annotated[
    str | None, Option("--embedder", help="Folder or hub name of the model's embedder, if it has moved.")
]
SaveWhole = Annotated[bool, Option("--whole", help="Also save the embedder's weights, for offline use.")]
FormulaGuard = Annotated[bool, Option(help="In CSV and TSV, prefix cells that look like formulas with an apostrophe.")]
Html = Annotated[Path | None, Option("--html", help="Also write the report to this self-contained HTML file.")]
AnyKiwi = Annotated[bool, Option("--any-kiwi", callback=_allow_any_kiwi, help="Open models from other Kiwi versions.")]


def decode_argument(argument: str) -> str:
    """Decodes an argument as UTF-8. Under an ASCII locale, Python leaves its non-ASCII bytes undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


class OptionGroup:
    """A dataclass whose fields are options. A command takes it as one parameter; see `with_groups`."""

    title: ClassVar[str]  # of its panel in the help

    def given(self) -> dict[str, Any]:
        """The options that are set, by name."""
        return {name: value for name, value in vars(self).items() if value not in (None, [])}


@dataclasses.dataclass
class Reading(OptionGroup):
    title = "Reading files"

    text: Annotated[Repeated, Option(help="Text column: a name, or an index from 0. Repeat to join columns.")] = None
    label: Annotated[Repeated, Option(help="Label column. Repeat for several columns of 0 and 1.")] = None
    no_label: Annotated[bool, Option("--no-label", help="Read no labels, whatever the columns are called.")] = False
    label_separator: Annotated[str | None, Option(help="Separator between the labels in one cell.")] = None
    encoding: Annotated[str, Option(help="Encoding of the files, such as cp949. It is never guessed.")] = "utf-8"
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None
    skip: Annotated[int | None, Option(help="Number of lines to skip above the table.")] = None
    row_names: Annotated[bool, Option("--row-names", help="Each row starts with a name that has no header.")] = False
    delimiter: Annotated[str | None, Option(help="Separator between cells: one character, or the word tab.")] = None
    quotes: Annotated[bool | None, Option(help="Whether double quotes enclose cells.")] = None
    escape: Annotated[str | None, Option(help="Character that escapes a quote in a cell, in place of doubling.")] = None
    sheet: Annotated[str | None, Option(help="Sheet to read from an Excel workbook.")] = None
    format: Annotated[str | None, Option("--input-format", help=_FORMAT_HELP)] = None
    bad_rows: Annotated[str, Option(help="For malformed rows: error, or skip to drop and list them.")] = "error"

    def open(self, files: list[str], labels: bool = True, live: bool = False, needs_labels: bool = False) -> lx.Corpus:
        """With `labels=False`, labels are read only if --label names them. With `live`, a pipe is read as it fills."""
        settings = {name: value for name, value in vars(self).items() if name not in ("encoding", "no_label")}
        for role in "text", "label":
            settings[role] = [int(name) if _INTEGER.fullmatch(name) else name for name in settings[role] or ()]
        if self.no_label and self.label:
            raise InputError("--label cannot be combined with --no-label. Remove one of them.")
        if self.no_label or not (labels or self.label):
            settings["label"] = False
        opened = corpus.open_files(files, self.encoding, read_options.check_read_options(**settings), live)
        if not (tagged := (reader := corpus.reader_of(opened)).tagged_files()):
            return opened
        problem = f"{tagged[0]} has a tag for each token, and this command takes only labels of whole texts."
        if needs_labels or self.label:
            remedy = "For a token classifier, use Python: encoder.transform(corpus).align(corpus.labels, classes=...)."
            raise InputError(f"{problem} {remedy if needs_labels else 'Leave out --label.'}")
        print_message(f"Note: {problem} No labels are read.")
        return lx.Corpus(reader.sources, dataclasses.replace(reader.options, label=None))


@dataclasses.dataclass
class Embedding(OptionGroup):
    title = "Pretrained embeddings"

    embedder: Annotated[str | None, Option(help="A model folder, owner/name on the hub, or a word vector file.")] = None
    quantized: Annotated[bool | None, Option("--quantized", help="Use the model's faster 8-bit weights.")] = None
    long_texts: Annotated[str | None, Option(help="Long texts: average (their windows; default) or cut.")] = None
    prompt: Annotated[str | None, Option(help="Prefix to put before each text.")] = None
    provider: Annotated[str | None, Option(help="ONNX Runtime provider, such as CUDAExecutionProvider.")] = None

    def files(self) -> list[Path]:
        """The embedder's files, which no output may overwrite."""
        path = Path(self.embedder or "")
        return [] if self.embedder is None else [path, *path.glob("*.*"), *path.glob("*/*.*")]

    def new_location(self) -> str | None:
        """Where a saved model's embedder has moved to. Raises if any other option is given."""
        if self != Embedding(self.embedder):
            raise InputError("A saved model has its own settings. Of the embedding options, give only --embedder.")
        return self.embedder

    def open(self) -> lx.Embedder | None:
        settings = self.given()
        if (name := settings.pop("embedder", None)) is None:
            if settings:
                raise InputError("--quantized, --long-texts, --prompt and --provider need a model. Add --embedder.")
            return None
        if provider := settings.pop("provider", None):
            settings["providers"] = [provider]
        if os.path.isfile(name):
            return paths.open_embedder(name).set_params(**settings).fit()
        return lx.Embedder(paths.embedder_name(name), **settings)


@dataclasses.dataclass
class Tokenizing(OptionGroup):
    title = "Tokenizing"

    unit: Annotated[str | None, Option(help=_UNIT_HELP)] = None
    lower: Annotated[bool | None, Option(help="Lowercase the texts. This is the default.")] = None
    symbols: Annotated[bool | None, Option(help="Make each punctuation mark and emoji a token.")] = None
    remove: Annotated[Repeated, Option(help="Comma-separated: any of punctuation, digits, html and accents.")] = None
    unify: Annotated[Repeated, Option(help="Rules that merge look-alike characters, such as widths; or none.")] = None
    stop_words: Annotated[Repeated, Option(help="english, korean, comma-separated words, or a file.")] = None
    min_length: Annotated[int | None, Option(help="Drop words with fewer characters than this.")] = None
    stem: Annotated[str | None, Option(help="Stem words by the rules of this language, such as english.")] = None
    ngrams: Annotated[str | None, Option(help="Range of n-gram lengths, such as 1-2.")] = None
    user_words: Annotated[Repeated, Option(help="Korean words not to split: comma-separated, or a file.")] = None
    tags: Annotated[Repeated, Option(help="Korean parts of speech to keep, such as NN,VA.")] = None
    engine: Annotated[str | None, Option(help="For --unit korean: native (default) or kiwi.")] = None
    split_affixes: Annotated[bool | None, Option("--split-affixes", help="Split Korean affixes from roots.")] = None

    def files(self) -> list[str]:
        """The word lists, which no output may overwrite."""
        return list(filter(word_lists.is_file, [*(self.stop_words or ()), *(self.user_words or ())]))

    def analyzer(self, encoding: str) -> Any:
        """The `analyzer=` argument: a dict of changes to the default if --unit is auto or absent, else an Analyzer."""
        settings = self.given()
        for name in settings.keys() & {"remove", "unify", "tags"}:
            settings[name] = word_lists.split_commas(",".join(settings[name]))
        if self.stop_words:
            built_in = STOP_LISTS.keys() & ",".join(self.stop_words).split(",")
            words = [word for word, _ in word_lists.entries(self.stop_words, encoding) if word not in built_in]
            settings["stop_words"] = words + [word for name in built_in for word in STOP_LISTS[name]]
        if self.user_words:
            entries = word_lists.entries(self.user_words, encoding)
            settings["user_words"] = [(word, tag) if tag else word for word, tag in entries]
        if settings.get("unify") == ["none"]:
            settings["unify"] = []
        if self.ngrams is not None:
            bounds = self.ngrams.replace(",", " ").replace("-", " ").split()
            if len(bounds) not in (1, 2) or not all(map(_INTEGER.fullmatch, bounds)):
                raise InputError(f"--ngrams takes a range of lengths, such as 1-2, not {short_repr(self.ngrams)}.")
            settings["ngrams"] = int(bounds[0]), int(bounds[-1])
        korean = {name: settings.pop(name) for name in _KOREAN_OPTIONS if name in settings}
        if self.unit in (None, "auto"):
            if self.engine == "kiwi":
                raise InputError("--engine kiwi needs --unit korean, because the unit auto uses the native engine.")
            return settings | {"unit": "auto", "korean": korean} if korean else settings or None
        if korean:
            if self.unit != "korean":
                raise InputError(f"{flag_name(min(korean))} is for Korean morphemes. Use --unit korean or auto.")
            settings["unit"] = lx.Korean(**korean)
        return lx.Analyzer(**settings)


def flag_name(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wraps a command for Typer, which sees the fields of each OptionGroup parameter as separate options."""
    own = inspect.signature(command).parameters
    groups = {name: group for name in own if (group := own[name].annotation) in OptionGroup.__subclasses__()}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(*(values.pop(field.name) for field in dataclasses.fields(group)))
        command(**values)

    parameters = [parameter for name, parameter in own.items() if name not in groups]
    for group in groups.values():
        for parameter in inspect.signature(group).parameters.values():
            parameter.annotation.__metadata__[0].rich_help_panel = group.title
            parameters.append(parameter)
    keyword_only = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(keyword_only)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def panel(title: str) -> Callable[..., Any]:
    """A variant of `Option` whose options are listed under this title in the help."""
    return functools.partial(Option, rich_help_panel=title)
