"""Makes pickles name a class by its public name, so that its file is free to move."""

import copyreg
import importlib
from typing import Any


def new_instance(module: str, name: str, *arguments: Any) -> Any:
    kind = getattr(importlib.import_module(module), name)
    return kind.__new__(kind, *arguments)


new_instance.__module__, new_instance.__qualname__ = "lexarray", "_new"  # where pickles look for it


def pickle_by_public_names(namespace: dict[str, Any]) -> None:
    """Call it with the `globals()` of a public module."""

    def reduce(instance: Any) -> Any:
        _, (kind, *arguments), *rest = instance.__reduce_ex__(2)
        return new_instance, (namespace["__name__"], kind.__name__, *arguments), *rest

    namespace["_new"] = new_instance
    for kind in map(namespace.get, namespace["__all__"]):
        if isinstance(kind, type) and kind.__module__.startswith("lexarray") and not issubclass(kind, Exception):
            copyreg.pickle(kind, reduce)
