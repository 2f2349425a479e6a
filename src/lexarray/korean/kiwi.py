"""The process's Kiwi analysers: loaded on first use, freed after the last, and never carried across a fork."""

import ctypes
import os
import threading
import weakref
from typing import Any, TypeAlias

from lexarray.base.errors import LoadError, MissingExtraError
from lexarray.base.machine import thread_count
from lexarray.base.options import require_extra, short_repr

ANY_VERSION = "LEXARRAY_ANY_KIWI"  # an environment variable, since unpickling takes no options

UserWords: TypeAlias = tuple[tuple[str, str], ...]


class SharedKiwi:
    """Keeps one Kiwi loaded for as long as it lives."""

    def __init__(self, user_words: UserWords, score: float) -> None:
        self._user_words, self._score = user_words, score
        self._kiwi: Any = None

    def get(self) -> Any:
        global _latest
        with _loading:
            _latest = self  # so that an analyzer made anew for each text does not load anew
            if self._kiwi is None:
                self._kiwi = self._load()
            return self._kiwi

    def _load(self) -> Any:
        try:
            kiwipiepy = require_extra("kiwipiepy", "ko", "Kiwi's engine for Korean morphemes")
        except ModuleNotFoundError as error:
            other = 'Or use the one that is built in: lx.Korean(engine="native"), or --unit korean --engine native.'
            raise MissingExtraError(f"{error}\n{other}", name=error.name) from error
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
    with _loading:
        return _instances.setdefault((user_words, score * bool(user_words)), SharedKiwi(user_words, score))


def model_version() -> str | None:
    """The version of Kiwi's installed model, if there is one."""
    import importlib.metadata

    try:
        return importlib.metadata.version("kiwipiepy_model")
    except importlib.metadata.PackageNotFoundError:
        return None


def require_version(saved: str | None, is_waived: bool) -> None:
    """Refuses a model whose tokens came from another version of Kiwi's model. None is one that was not installed."""
    installed = model_version()
    if saved != installed and None not in (saved, installed) and not (is_waived or os.environ.get(ANY_VERSION) == "1"):
        raise LoadError(
            f"This model was made with Kiwi's model, kiwipiepy_model {short_repr(saved)}, and {installed} is "
            "installed, "
            "which may give other tokens. Install that version, or accept the difference with lx.load(path, "
            f"any_kiwi=True), with a command's --any-kiwi or, for a pickle, with the variable {ANY_VERSION}=1."
        )


def _abandon_inherited() -> None:
    """A child has none of a Kiwi's threads, so both using it and freeing it would wait for ever."""
    global _loading
    _loading = threading.Lock()
    for one in _instances.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(one._kiwi))
        one._kiwi = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_inherited)
