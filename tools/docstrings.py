"""Prepares docstrings for the API reference."""

import re
from typing import Any

import griffe


class Docstrings(griffe.Extension):
    """Fences the examples, which Markdown would take for quotations, hides private parameters, and shows
    the default of each `option(default, ...)`.
    """

    def on_instance(self, *, obj: griffe.Object, **others: Any) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(r"^>>>.*(\n.+)*", r"```pycon\n\g<0>\n```", obj.docstring.value, flags=re.M)
        if isinstance(obj, griffe.Function):
            obj.parameters = griffe.Parameters(*(one for one in obj.parameters if not one.name.startswith("_")))
        if isinstance(obj, griffe.Attribute) and isinstance(call := obj.value, griffe.ExprCall):
            if str(call.function) in ("option", "threads_option"):
                default = next(iter(call.arguments), "None")
                obj.value = None if str(default).endswith("MISSING") else default
            elif str(call.function) == "private_option":
                obj.annotation = None  # so that it is not taken for an argument
