"""Finds the files of a published tokenizer: in a folder, beside a given file, or on the hub."""

import contextlib
import enum
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lexarray.base.errors import DownloadError, InputError, NotFoundError, ReadError
from lexarray.base.file_signatures import advice_for, is_safetensors, is_sentencepiece, is_tiktoken
from lexarray.base.hub import Repository
from lexarray.base.types import PathLike
from lexarray.subwords import tokenizer
from lexarray.subwords.json_object import UnsupportedError


class Format(enum.StrEnum):
    TOKENIZER_JSON = "tokenizer.json"
    VOCAB_TXT = "vocab.txt"
    VOCAB_JSON = "vocab.json"
    SENTENCEPIECE = "SentencePiece model"
    TIKTOKEN = ".tiktoken file"


VOCABULARY_NAMES = "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model", "tokenizer.model", "spm.model"
_SETTINGS_NAMES = "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json"
STANDARD_NAMES = "tokenizer.json", *VOCABULARY_NAMES, "merges.txt", *_SETTINGS_NAMES
_UNNAMED_SUFFIXES = ".model", ".tiktoken"  # a folder's only such file is read whatever its name
_SUFFIXES = {".json": Format.TOKENIZER_JSON, ".txt": Format.VOCAB_TXT, ".tiktoken": Format.TIKTOKEN}


def local_files_of(path: Path) -> list[Path]:
    """The files that reading the tokenizer in a file or folder may open."""
    if not path.is_dir() and not (path.is_file() and path.name.lower() in STANDARD_NAMES):
        return [path, path.parent / _merges_name(path)]
    files = filter(Path.is_file, (path if path.is_dir() else path.parent).iterdir())
    return [file for file in files if file.name.lower() in STANDARD_NAMES or file.suffix.lower() in _UNNAMED_SUFFIXES]


def _merges_name(vocab: Path) -> str:
    """The merges that go with a vocab.json, a NAME-vocab.json, or OpenAI's encoder.json."""
    if vocab.name.lower() == "encoder.json":
        return "vocab.bpe"
    return re.sub(r"(?i)(?:vocab)?\.json$|(?<!\.json)$", "merges.txt", vocab.name, count=1)


def format_of(path: Path, content: bytes) -> Format:
    """A JSON file may still turn out to be a vocab.json."""
    if (suffix := path.suffix.lower()) != ".json":
        if is_tiktoken(content[:512]):
            return Format.TIKTOKEN
        if suffix not in _SUFFIXES and (is_sentencepiece(content) or suffix == ".model"):
            return Format.SENTENCEPIECE
    if re.match(rb'(?:\xef\xbb\xbf)?\s*\{\s*"', content):
        return Format.TOKENIZER_JSON
    return _SUFFIXES.get(suffix, Format.TOKENIZER_JSON)


@contextlib.contextmanager
def explaining(path: PathLike, content: bytes, kind: str) -> Iterator[None]:
    """Turns the faults that a parser finds in a file into errors that name the file and a remedy."""
    try:
        yield
    except ReadError:
        raise
    except UnsupportedError as error:
        library = "tokenizers" if kind == Format.TOKENIZER_JSON else "transformers"
        raise ReadError(f"lexarray does not implement {error}. Open {path} with Hugging Face {library}.") from None
    except InputError as error:
        if is_safetensors(content):
            raise ReadError(f"{path} is not a {kind}. If lexarray saved it, open it with lx.load.") from None
        if (advice := advice_for(content[:512])) and "read_tokenizer" not in advice:
            raise ReadError(f"{path} is not a {kind}. {advice}.") from None
        raise ReadError(
            f"{path} is not a {kind}, or it is damaged ({error}). Pass the model's file or folder, or copy it again."
        ) from None


def read_bytes(path: Path) -> bytes:
    with explaining(path, b"", Format.TOKENIZER_JSON), path.open("rb") as file:
        if len(content := file.read(tokenizer.MAX_FILE_BYTES + 1)) > tokenizer.MAX_FILE_BYTES:
            raise UnsupportedError(f"a file of over {tokenizer.MAX_FILE_BYTES >> 20} MiB")
    return content


def decode_lines(content: bytes) -> list[str]:
    """Other line breaks than these may be tokens."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start:,} is not valid {error.encoding.upper()}") from None
    return text.split("\n" if "\n" in text else "\r")


class PublishedFiles:
    """A model's files. Those beside a given file belong to it only if it has one of the standard names."""

    def __init__(self, source: PathLike, revision: str | None) -> None:
        self.name, path = str(source), Path(source).expanduser()
        self._given = path if path.exists() and not path.is_dir() else None
        self._unfetched: dict[str, DownloadError] = {}
        self._repository: Repository | None = None
        if self._given is None:
            self._repository = Repository(source, revision)
        elif revision is not None:
            raise InputError(f"{source} is a file, which has no revisions. Leave out revision.")
        elif path.name.lower() in STANDARD_NAMES:
            self._repository = Repository(path.parent)
            if path.name.lower() in _SETTINGS_NAMES:
                self._given = None
            elif path.name.lower() == "merges.txt":
                self._given = self._require_beside(path, "vocab.json")

    def find(self, name: str) -> Path | None:
        if self._repository is None:
            return None
        if not self._repository.is_remote:
            return self._repository.file(name) or next((p for p in self._local_files() if p.name.lower() == name), None)
        if self._unfetched:  # each further attempt would wait for the network again
            return self._repository.cached_file(name)
        try:
            return self._repository.file(name)
        except DownloadError as error:
            self._unfetched[name] = error
            return None

    def _local_files(self) -> list[Path]:
        if self._repository is None or self._repository.is_remote:
            return []
        return sorted(filter(Path.is_file, Path(self._repository.name).expanduser().iterdir()))

    def json(self, name: str) -> dict[str, Any] | None:
        if (path := self.find(name)) is None:
            return None
        with explaining(path, content := read_bytes(path), name):
            if not isinstance(fields := tokenizer.parse_json(content), dict):
                raise InputError("it is not a JSON object")
        return fields

    def vocabulary(self, class_file: str | None) -> Path:
        """The given file, or else the tokenizer.json, the file that the tokenizer's class reads, or the only other."""
        found = self._given or self.find("tokenizer.json") or (self.find(class_file) if class_file else None)
        if found is None:
            others = [path for name in VOCABULARY_NAMES if (path := self.find(name))]
            others = others or [path for path in self._local_files() if path.suffix.lower() in _UNNAMED_SUFFIXES]
            if len(others) > 1:
                names = " and ".join(path.name for path in others[:2])
                raise ReadError(f"{self.name} has both {names}. Pass the path of the one that the model uses.")
            if not others:
                raise next(iter(self._unfetched.values()), None) or NotFoundError(
                    f"{self.name} has no tokenizer.json, vocab.txt, vocab.json, SentencePiece .model or .tiktoken "
                    "file. Check the name. If the tokenizer is in a subfolder, pass that."
                )
            found = others[0]
        if "tokenizer_config.json" in self._unfetched:
            warnings.warn(
                f"The hub cannot be reached, and the cache has no tokenizer_config.json of {self.name}, so its "
                "settings are not applied. Read the tokenizer once with a network.",
                stacklevel=5,
            )
        return found

    def merges(self, vocab: Path) -> Path:
        return self._require_beside(vocab, _merges_name(vocab))

    def _require_beside(self, path: Path, name: str) -> Path:
        if (found := self.find(name.lower()) or path.with_name(name)).is_file():
            return found
        raise next(iter(self._unfetched.values()), None) or NotFoundError(
            f"{path} is only half of a BPE tokenizer. Put the model's {name} beside it."
        )
