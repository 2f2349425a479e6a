"""The process's Kiwi analysers: loaded on first use, and never carried across a fork."""

import ctypes
import os
import threading
from typing import Any

from lexarray.base.machine import thread_count
from lexarray.base.options import require_extra

_loaded: dict[tuple[tuple[str, str], ...], Any] = {}
_loading = threading.Lock()


def kiwi_for(user_words: tuple[tuple[str, str], ...]) -> Any:
    with _loading:
        if user_words not in _loaded:
            kiwipiepy = require_extra("kiwipiepy", "ko", "Korean morphemes")
            # The multi-word dictionary would join 자연어 처리 into one token.
            kiwi = kiwipiepy.Kiwi(num_workers=thread_count(None), load_multi_dict=False)
            for word, tag in user_words:
                kiwi.add_user_word(word, tag)
            kiwi.tokenize("")  # builds the model now, under the lock
            _loaded[user_words] = kiwi
        return _loaded[user_words]


def model_version() -> str | None:
    """The version of Kiwi's installed model, if there is one."""
    import importlib.metadata

    try:
        return importlib.metadata.version("kiwipiepy_model")
    except importlib.metadata.PackageNotFoundError:
        return None


def _abandon_inherited() -> None:
    """A child has none of a Kiwi's threads, so both using it and freeing it would wait for ever."""
    global _loading
    _loading = threading.Lock()
    for kiwi in _loaded.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(kiwi))
    _loaded.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_inherited)
