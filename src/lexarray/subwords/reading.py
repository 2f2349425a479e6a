"""Finds and opens a pretrained model's tokenizer.json, and explains why a file cannot be used."""

from pathlib import Path

from lexarray.base.errors import InputError, NotFoundError, ReadError
from lexarray.base.file_signatures import advice_for
from lexarray.base.hub import Repository
from lexarray.base.types import PathLike
from lexarray.subwords.json_object import UnsupportedError
from lexarray.subwords.tokenizer import MAX_FILE_BYTES, Tokenizer, get_tokenizer


def read_tokenizer_file(source: PathLike, revision: str | None) -> tuple[bytes, Path]:
    """The contents and the path of the file. `source` is the file, its folder, or a model's name on the hub."""
    path = Path(source).expanduser()
    if not path.exists() or path.is_dir():
        if (found := Repository(source, revision).file("tokenizer.json")) is None:
            raise NotFoundError(
                f"{source} has no tokenizer.json. Check the name, or create one from its other files with "
                "transformers.AutoTokenizer.from_pretrained(model).save_pretrained(folder)."
            )
        path = found
    elif revision is not None:
        raise InputError(f"{source} is a file, which has no revisions. Leave out revision.")
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1), path


def tokenizer_from(source: bytes, path: PathLike, special_in_text: bool = False) -> Tokenizer:
    """Compiles the contents of a file. `path` is only used in error messages."""
    try:
        return get_tokenizer(source, special_in_text)
    except UnsupportedError as error:
        raise ReadError(f"lexarray does not implement {error}. Open {path} with Hugging Face tokenizers.") from None
    except InputError as error:
        if (advice := advice_for(source[:512])) and "read_tokenizer" not in advice:
            raise ReadError(f"{path} is not a tokenizer.json. {advice}.") from None
        raise ReadError(
            f"{path} is not a tokenizer.json, or it is damaged ({error}). Pass the model's tokenizer.json, or copy "
            "it again. To open a file that lexarray saved, use lx.load."
        ) from None
