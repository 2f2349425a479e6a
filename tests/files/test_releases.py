"""The files and pickles of each release still load, and give the answers that they gave then."""

import io
import json
import pickle

import pytest
from embedding_models import Synonyms
from fixtures.release import RELEASES, TEXTS, answer, continued
from support import ROOT

import lexarray as lx
from lexarray.words import stemming

FIXTURES = sorted(path for path in RELEASES.glob("*/*") if path.suffix != ".json")
each_file = pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.name}")

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning", "ignore:This model was made with PyStemmer"
)


def load_fixture(path):
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    embedder = Synonyms() if "object" in path.name else None
    return lx.load(path, unit=str.split if "function" in path.name else None, embedder=embedder)


def assert_close(actual, expected):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        assert_close([actual[key] for key in expected], list(expected.values()))
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair)
    else:
        assert actual == (pytest.approx(expected, abs=1e-5) if isinstance(expected, float) else expected)


@pytest.mark.slow
@each_file
def test_answers_are_unchanged_after_loading_and_saving_again(path, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    name = path.name.partition(".")[0]
    expected = json.loads((path.parent / "answers.json").read_text())[name]
    get_answer = continued if name.startswith(("new-", "partial-", "fitted-")) else answer
    model = load_fixture(path)
    if (
        isinstance(model, lx.Classifier) and get_answer is continued
    ):  # only its options were stored, and training may improve
        assert continued(model)[1][: len(TEXTS)] == expected[1][: len(TEXTS)]
        return
    assert_close(get_answer(pickle.loads(pickle.dumps(model))), expected)
    assert_close(get_answer(model), expected)
    if path.with_name(f"{name}.lexarray").exists():
        model.save(tmp_path / f"{name}.lexarray")
        assert_close(answer(load_fixture(tmp_path / f"{name}.lexarray")), expected)


@pytest.mark.slow
@each_file
def test_a_pickle_names_only_public_classes(path):
    named = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            if (module, name) == ("lexarray", "_new"):
                return lambda *arguments: named.add(arguments[:2]) or lx._new(*arguments)
            named.add((module, name))
            return super().find_class(module, name)

    RecordingUnpickler(io.BytesIO(pickle.dumps(load_fixture(path)))).load()
    ours = {(module, name) for module, name in named if module.partition(".")[0] in ("lexarray", "torch")}
    public = {(module.__name__, name) for module in (lx, lx.keras, lx.sklearn) for name in module.__all__}
    assert set() < ours <= public


@pytest.mark.parametrize("suffix", [".lexarray", ".pickle"])
def test_an_index_of_0_2_0_opens_with_a_warning_under_another_stemmer(suffix):
    folder = "0.2.0" if stemming.version().startswith("3.0.0") else "0.2.0-pystemmer-3.0.0"
    with pytest.warns(UserWarning, match="made with PyStemmer"):
        assert load_fixture(RELEASES / folder / f"index-english{suffix}").search("films", 1)[0].tolist() == [[1]]


class Tagged(lx.Vectorizer):
    def __init__(self, tag):
        super().__init__(min_df=2)
        self.tag = tag


def test_a_subclass_pickles_with_its_own_attributes():
    restored = pickle.loads(pickle.dumps(Tagged("mine").fit(["oak elm", "oak"])))
    assert (type(restored), restored.tag, restored.vocabulary_.tokens) == (Tagged, "mine", ["oak"])


def test_a_pickle_from_a_later_release_is_rejected():
    instance, contents = lx.Analyzer.__new__(lx.Analyzer), lx.Analyzer().__getstate__()
    with pytest.raises(lx.LoadError, match="Upgrade lexarray"):
        instance.__setstate__(contents | {"lexarray_format": contents["lexarray_format"] + 1})
