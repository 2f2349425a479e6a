"""_core.pyi against the built module. mypy's stubtest cannot read nanobind's signatures, so this does."""

import ast
import inspect
import re

from support import ROOT

from lexarray import _core


def parameters(function):
    """Their names, with "" for each that is positional only."""
    arguments = function.args
    names = [""] * len(arguments.posonlyargs) + [argument.arg for argument in arguments.args]
    return names[[argument.arg for argument in arguments.posonlyargs + arguments.args][:1] == ["self"] :]


def in_stub(body, prefix=""):
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield node.name, [ast.unparse(base) for base in node.bases]
            yield from in_stub(node.body, f"{node.name}.")
        elif isinstance(node, ast.FunctionDef):
            is_property = "property" in map(ast.unparse, node.decorator_list)
            yield prefix + node.name, "property" if is_property else parameters(node)


def in_module(owner, prefix=""):
    for name, value in vars(owner).items():
        if inspect.isclass(value):
            yield name, [base.__name__ for base in value.__bases__ if base is not object]
            yield from in_module(value, f"{name}.")
        elif isinstance(value, property):
            yield prefix + name, "property"
        elif hasattr(value, "__nb_signature__"):
            # Without the types, which are in nanobind's own notation.
            signature = value.__nb_signature__[0][0].partition(" -> ")[0]
            while (shorter := re.sub(r"\[[^][]*\]", "", signature)) != signature:
                signature = shorter
            yield prefix + name, parameters(ast.parse(re.sub(r": [^,)]*", "", signature) + ": ...").body[0])


def test_the_stub_has_the_modules_names_bases_and_parameters():
    stub = ast.parse((ROOT / "src" / "lexarray" / "_core.pyi").read_text("utf-8"))
    declared = dict(in_stub(stub.body))
    # The stub writes the second instance of this template as a subclass of the first.
    declared |= {name.replace("32", "64"): value for name, value in declared.items() if name.startswith("SparseRows32")}
    defined = {name: value for name, value in in_module(_core) if value or not name.endswith("__init__")}
    assert declared == defined
