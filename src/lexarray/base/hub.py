"""A pretrained model's files, from a folder or, when the user names one, from the Hugging Face hub."""

import os
import re
from pathlib import Path
from typing import Any

from lexarray.base.errors import DownloadError, InputError, NotFoundError
from lexarray.base.options import require_extra, short_repr
from lexarray.base.types import PathLike

_HUB_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = tuple(".json .lexarray .txt .model .tiktoken .onnx .safetensors .bin .vec .gz .pkl".split())


def is_hub_name(model: PathLike) -> bool:
    """Anything that could be a mistyped path does not count as a name, so that it is never sent to the hub."""
    if not isinstance(model, str) or not _HUB_NAME.fullmatch(model) or model.lower().endswith(_FILE_SUFFIXES):
        return False
    return not os.path.lexists(model.partition("/")[0])


class Repository:
    """A folder, or a model on the hub at a `revision`."""

    def __init__(self, model: PathLike, revision: str | None = None) -> None:
        self.name = os.fspath(model)
        self.revision = revision
        self.is_remote = is_hub_name(model)
        if not self.is_remote and Path(model).expanduser().is_file():
            raise InputError(
                f"{self.name} is a file, but a pretrained model is a folder or a name on the hub. Open word vectors "
                "with lx.read_vectors, and what lexarray saved with lx.load."
            )
        if not self.is_remote and not Path(model).expanduser().is_dir():
            raise NotFoundError(
                f"There is no file or folder {short_repr(self.name)}. Check the path. A name on the hub, such as "
                "'google-bert/bert-base-uncased', must be a str whose first component is not a local path."
            )
        if revision is not None and not self.is_remote:
            raise InputError(f"{self.name} is a folder, which has no revisions. Leave out revision.")

    def file(self, name: str) -> Path | None:
        """Returns the local path of a file, downloading it if necessary, or None if the model has no such file."""
        if not self.is_remote:
            path = Path(self.name).expanduser() / name
            return path if path.is_file() else None
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the client reads this on import
        hub = require_extra("huggingface_hub", "hub", f"{short_repr(self.name)} is not a local path, and the hub")
        try:
            path = Path(hub.hf_hub_download(self.name, name, revision=self.revision))
        except Exception as error:  # the client's own errors, and those of the HTTP library under it
            if _is_not_found(hub, error) or self._is_cached_as_missing(hub, name):
                return None
            raise self._failure(hub, name, error) from error
        self.revision = path.parents[name.count("/")].name  # the commit, so that all files come from one
        return path

    def cached_file(self, name: str) -> Path | None:
        """Returns a file of a model on the hub if it has been downloaded before."""
        hub = require_extra("huggingface_hub", "hub", "The hub")
        path = hub.try_to_load_from_cache(self.name, name, revision=self.revision)
        return Path(path) if isinstance(path, str) else None

    def _is_cached_as_missing(self, hub: Any, name: str) -> bool:
        """The client also caches that a file does not exist, for use without a network."""
        return not isinstance(hub.try_to_load_from_cache(self.name, name, revision=self.revision), str | None)

    def _failure(self, hub: Any, name: str, error: Exception) -> OSError:
        if isinstance(error, hub.errors.RepositoryNotFoundError | hub.errors.RevisionNotFoundError):
            return NotFoundError(
                f"{short_repr(self.name)} is not a local path, and the hub has no such model or revision that you may "
                "read. Check the name; for a private or gated model, run `hf auth login`."
            )
        return DownloadError(
            f"{short_repr(self.name)} is not a local path, and its {name} could not be fetched from the hub "
            f"({type(error.__cause__ or error).__name__}). Check the name and the network, or pass the model's folder."
        )


def _is_not_found(hub: Any, error: Exception) -> bool:
    """Whether the file does not exist. A mirror may send a bare 404, which the client takes for a failed connection."""
    if isinstance(error, hub.errors.LocalEntryNotFoundError):
        return getattr(getattr(error.__cause__, "response", None), "status_code", None) == 404
    return isinstance(error, hub.errors.EntryNotFoundError)
