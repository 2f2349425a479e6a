"""The docs' code, the examples, and the shape of the package."""

import ast
import collections
import doctest
import functools
import graphlib
import importlib.metadata
import inspect
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from support import ROOT, fetch_or_skip, lexarray

import lexarray as lx

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGE = ROOT / "src" / "lexarray"
LAYERS = [
    ["base"],
    ["words"],
    ["korean", "subwords"],
    ["analysis"],
    ["arrays"],
    ["segments"],
    ["vectors", "embed", "classify", "search"],
]


def code_blocks(page):
    return re.findall(r"(?<!-->\n)^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(code_blocks, PAGES)), ids=lambda page: page.name)
def test_the_docs_code_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    run_code(page)


def run_code(page):
    names = {}
    for language, code in code_blocks(page):
        if language == "sh":
            for line in re.findall(r"^lexarray (.*)", code, re.MULTILINE):
                lexarray(*shlex.split(line, comments=True))
        elif code.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            names = example.globs
        else:
            exec(code, names)


@pytest.mark.slow
def test_the_page_on_embeddings_runs(hub, tmp_path, monkeypatch, capsys):
    hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text((ROOT / "docs" / "embeddings.md").read_text("utf-8").replace("<!-- needs the hub -->", ""), "utf-8")
    run_code(page)
    assert "['positive' 'negative']" in capsys.readouterr().out


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE)
            assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)], (page.name, target)


def test_the_docstrings_examples_hold():
    finder, runner = doctest.DocTestFinder(), doctest.DocTestRunner()
    examples = [found for name in lx.__all__ for found in finder.find(getattr(lx, name), name, False, vars(lx).copy())]
    results = list(map(runner.run, examples))
    assert sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "tutorial.py",
            [
                "words: (2, 10, 11)",
                "t is 30",
                "즐겁다",
                "categorical: (2, 6, 9)",
                "recurrent: [0 0 1]",
                "bag of words: [0 0 0]",
            ],
        ),
        ("keras_model.py", ["positive: [True, False]"]),
        ("torch_model.py", ["positive: [True, False]"]),
    ],
)
def test_each_example_prints_what_it_promises(script, expected):
    environment = os.environ | {"PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / script], capture_output=True, encoding="utf-8", env=environment
    )
    assert [line for line in expected if line not in done.stdout] == [], done.stderr


def public_names():
    for module in lx, lx.keras, lx.sklearn, lx.torch, lx.dask:
        for name in module.__all__:
            if getattr(value := getattr(module, name), "__module__", "").startswith("lexarray"):
                yield f"{module.__name__}.{name}", value


def test_every_public_name_has_a_docstring_and_is_in_the_reference():
    bare = []
    for name, value in public_names():
        bare += [name] * (not value.__doc__ or value.__doc__.startswith(f"{value.__name__}("))
        own = [kind for kind in getattr(value, "__mro__", ()) if kind.__module__.startswith("lexarray")]
        for member in {member for kind in own for member in vars(kind) if not member.startswith("_")}:
            found = inspect.getattr_static(value, member)
            is_code = callable(found) or isinstance(found, property | functools.cached_property | classmethod)
            bare += [f"{name}.{member}"] * (is_code and not inspect.getdoc(getattr(value, member)))
    assert bare == []
    listed = re.findall(r"^::: (.*)", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(name for name, _ in public_names())


def test_the_picture_shows_the_published_figures():
    drawn = runpy.run_path(str(ROOT / "benchmarks" / "picture.py"))["drawn"]
    assert drawn((ROOT / "docs" / "benchmarks.md").read_text("utf-8")) == (ROOT / "docs" / "speed.svg").read_text(
        "utf-8"
    )


def modules():
    """Each module's syntax tree, by its name without "lexarray."."""
    paths = sorted(PACKAGE.rglob("*.py"))
    names = (".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__") for path in paths)
    return {name: ast.parse(path.read_text("utf-8")) for name, path in zip(names, paths, strict=True)}


def imports():
    """For each module, those that it imports: also inside functions, and for type checking only."""
    trees = modules()

    def targets(node):
        for alias in node.names:
            package, _, name = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").partition(".")
            if package == "lexarray" and name != "_core":
                yield next((one for one in (name, name.rpartition(".")[0]) if one in trees), "__init__")

    nodes = {
        name: [one for one in ast.walk(tree) if isinstance(one, ast.Import | ast.ImportFrom)]
        for name, tree in trees.items()
    }
    return {name: {target for node in own for target in targets(node)} - {name} for name, own in nodes.items()}


@pytest.mark.slow
def test_imports_point_downwards():
    def layer(module):
        return next((at for at, packages in enumerate(LAYERS) if module.split(".")[0] in packages), len(LAYERS))

    upwards = [
        (name, target) for name, targets in imports().items() for target in targets if layer(target) > layer(name)
    ]
    assert upwards == []


@pytest.mark.slow
@pytest.mark.parametrize("depth", [1, None], ids=["packages", "modules"])
def test_imports_have_no_cycle(depth):
    graph = collections.defaultdict(set)
    for name, targets in imports().items():
        own, *others = (".".join(one.split(".")[:depth]) for one in (name, *targets))
        graph[own] |= set(others) - {own}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)  # raises CycleError, which lists one


def test_the_version_is_the_same_everywhere():
    assert lx.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"## {lx.__version__}" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_the_installed_package_has_a_notice_for_each_data_file():
    (notice,) = (file.read_text("utf-8") for file in importlib.metadata.files("lexarray") if file.name == "NOTICE")
    data_files = [path.name for path in PACKAGE.rglob("*.safetensors")]
    assert data_files
    assert [part for part in [*data_files, "CC BY-SA 4.0", "UNICODE LICENSE V3"] if part not in notice] == []


def test_openpyxl_is_bounded_since_its_internals_are_used():
    (requirement,) = (one for one in importlib.metadata.requires("lexarray") if one.startswith("openpyxl"))
    assert "<" in requirement


@pytest.mark.parametrize(("response", "later_tests_run"), [(object(), True), (None, False)], ids=["404", "outage"])
def test_a_model_that_the_hub_lacks_skips_only_its_own_test(response, later_tests_run, monkeypatch):
    def download(model, name):
        if model == "absent":
            raise OSError from type("HttpError", (Exception,), {"response": response})()
        return name

    def is_skipped(model):
        try:
            return not fetch_or_skip(model, "file", outages)
        except pytest.skip.Exception:
            return True

    outages = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert (is_skipped("absent"), is_skipped("present")) == (True, not later_tests_run)
