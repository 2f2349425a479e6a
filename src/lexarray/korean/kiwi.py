"""The process's Kiwi instances: loaded on first use, freed when unreferenced, and never inherited across a fork."""

import ctypes
import os
import threading
import weakref
from typing import Any, TypeAlias

from lexarray.base.errors import LoadError
from lexarray.base.machine import thread_count
from lexarray.base.options import require_extra, short_repr

ANY_VERSION = "LEXARRAY_ANY_KIWI"  # an environment variable, since unpickling takes no options

UserWords: TypeAlias = tuple[tuple[str, str], ...]


class SharedKiwi:
    """Loads a Kiwi on first use, and keeps it loaded while this object is alive."""

    def __init__(self, user_words: UserWords, score: float) -> None:
        self._user_words, self._score = user_words, score
        self._kiwi: Any = None

    def get(self) -> Any:
        global _latest
        with _loading:
            _latest = self  # keeps it loaded, in case the caller creates a new analyzer for each text
            if self._kiwi is None:
                self._kiwi = self._load()
            return self._kiwi

    def _load(self) -> Any:
        alternative = '\nOr use the built-in engine: leave out engine="kiwi", or --engine kiwi.'
        kiwipiepy = require_extra("kiwipiepy", "ko", "Kiwi's engine for Korean morphemes", alternative)
        # The multi-word dictionary would join 자연어 처리 into one token.
        kiwi = kiwipiepy.Kiwi(num_workers=thread_count(None), load_multi_dict=False)
        for word, tag in self._user_words:
            kiwi.add_user_word(word, tag, self._score)
        kiwi.tokenize("")  # builds the model now, under the lock
        return kiwi


_instances: "weakref.WeakValueDictionary[tuple[UserWords, float], SharedKiwi]" = weakref.WeakValueDictionary()
_latest: SharedKiwi | None = None
_loading = threading.Lock()


def shared_kiwi(user_words: UserWords = (), score: float = 0) -> SharedKiwi:
    """Analyzers with the same user words share one instance."""
    with _loading:
        return _instances.setdefault((user_words, score if user_words else 0), SharedKiwi(user_words, score))


def model_version() -> str | None:
    """The version of Kiwi's installed model, if there is one."""
    import importlib.metadata

    try:
        return importlib.metadata.version("kiwipiepy_model")
    except importlib.metadata.PackageNotFoundError:
        return None


def require_version(saved: str | None, is_waived: bool) -> None:
    """Raises if a saved model's tokens came from another version of Kiwi's model. None means "not installed"."""
    installed = model_version()
    if saved != installed and None not in (saved, installed) and not (is_waived or os.environ.get(ANY_VERSION) == "1"):
        raise LoadError(
            f"This model was made with kiwipiepy_model {short_repr(saved)}, but {installed} is installed, which may "
            "give other tokens. Install that version, or accept the difference with lx.load(path, any_kiwi=True), "
            f"with a command's --any-kiwi or, for a pickle, with the environment variable {ANY_VERSION}=1."
        )


def _abandon_inherited() -> None:
    """Leaks each Kiwi in a forked child, which lacks Kiwi's threads, so that using or freeing one would hang."""
    global _loading
    _loading = threading.Lock()
    for instance in _instances.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(instance._kiwi))
        instance._kiwi = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_inherited)
