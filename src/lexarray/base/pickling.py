"""Makes pickles refer to a class by its public name, so that the class can move between modules."""

import copyreg
import importlib
from typing import Any


def new_instance(module: str, name: str, *arguments: Any) -> Any:
    cls = getattr(importlib.import_module(module), name)
    return cls.__new__(cls, *arguments)


new_instance.__module__, new_instance.__qualname__ = "lexarray", "_new"  # where pickles look for it


def pickle_by_public_names(namespace: dict[str, Any]) -> None:
    """Call it with the `globals()` of a public module."""

    def reduce(instance: Any) -> Any:
        _, (cls, *arguments), *rest = instance.__reduce_ex__(2)
        return new_instance, (namespace["__name__"], cls.__name__, *arguments), *rest

    namespace["_new"] = new_instance
    for cls in map(namespace.get, namespace["__all__"]):
        if isinstance(cls, type) and cls.__module__.startswith("lexarray") and not issubclass(cls, Exception):
            copyreg.pickle(cls, reduce)
