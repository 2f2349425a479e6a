"""Rules for the source that the linter cannot check."""

import ast
import inspect
import re

import pytest
from support import ROOT

import lexarray as lx

PACKAGE = ROOT / "src" / "lexarray"
# Those of named tuples, and those that openpyxl has no public equivalent for.
FOREIGN_MEMBERS = {"_replace", "_asdict", "_fields", "_get_source", "_archive", "_value", "_metadata_request"}


def trees():
    return [(path.relative_to(PACKAGE), ast.parse(path.read_text("utf-8"))) for path in PACKAGE.rglob("*.py")]


def is_self(node):
    return ast.unparse(node) in ("self", "cls", "super()", "type(self)")


@pytest.mark.slow
def test_a_private_member_is_used_only_in_the_module_that_defines_it():
    found = []
    for path, tree in trees():
        nodes = list(ast.walk(tree))
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)} | FOREIGN_MEMBERS
        own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        private = [node for node in nodes if isinstance(node, ast.Attribute) and re.match("_[^_]", node.attr)]
        own |= {node.attr for node in private if is_self(node.value)}
        found += [f"{path}:{node.lineno} {node.attr}" for node in private if node.attr not in own]
    assert found == []


@pytest.mark.slow
def test_no_loop_stands_in_for_an_if():
    loops = [(path, node) for path, tree in trees() for node in ast.walk(tree) if isinstance(node, ast.For)]
    assert [f"{path}:{loop.lineno}" for path, loop in loops if isinstance(loop.body[-1], ast.Raise)] == []


def public_callables():
    for module in lx, lx.keras, lx.sklearn, lx.torch, lx.dask:
        for value in map(vars(module).get, module.__all__):
            if inspect.isfunction(value):
                yield value
            elif inspect.isclass(value) and not issubclass(value, Exception):
                yield value
                members = (
                    getattr(value, name) for name in dir(value) if not name.startswith("_") or name == "__call__"
                )
                yield from (one for one in members if inspect.isfunction(one) or inspect.ismethod(one))


def test_each_public_callable_documents_its_arguments_and_result():
    lacking = set()
    for value in public_callables():
        if not (getattr(value, "__module__", None) or "").startswith("lexarray"):
            continue
        text, signature = inspect.getdoc(value) or "", inspect.signature(value)
        section = "".join(re.findall(r"^(?:Args|Attributes):\n((?: .*\n?)+)", text, re.MULTILINE))
        documented = set(re.findall(r"\w+", " ".join(re.findall(r"^    ([\w*, ]+):", section, re.MULTILINE))))
        names = {name for name in signature.parameters if name != "self" and not name.startswith("_")}
        if "See there for the options" not in text:
            lacking |= {f"{value.__qualname__}({name})" for name in names - documented}
        has_result = not inspect.isclass(value) and signature.return_annotation is not None
        if has_result and not re.search("^(Returns|Yields):", text, re.MULTILINE):
            lacking.add(f"{value.__qualname__} -> Returns")
    assert sorted(lacking) == []
