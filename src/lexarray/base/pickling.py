"""Makes pickles name a class by its public name, so that its file is free to move."""

import copyreg
import importlib
from typing import Any


def _new(module: str, name: str, *arguments: Any) -> Any:
    kind = getattr(importlib.import_module(module), name)
    return kind.__new__(kind, *arguments)


_new.__module__ = "lexarray"  # where pickles look for it


def pickle_by_public_names(namespace: dict[str, Any]) -> None:
    """Call it with the `globals()` of a public module."""

    def reduce(instance: Any) -> Any:
        _, (kind, *arguments), *rest = instance.__reduce_ex__(2)
        return _new, (namespace["__name__"], kind.__name__, *arguments), *rest

    namespace["_new"] = _new
    for kind in map(namespace.get, namespace["__all__"]):
        if isinstance(kind, type) and kind.__module__.startswith("lexarray") and not issubclass(kind, Exception):
            copyreg.pickle(kind, reduce)
