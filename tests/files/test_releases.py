"""What each release saved or pickled opens with the answers that it gave then."""

import io
import json
import pickle

import pytest
from embedding_models import Synonyms
from fixtures.release import RELEASES, TEXTS, answer, continued
from support import ROOT

import lexarray as lx
from lexarray.words import stemming

KEPT = sorted(path for path in RELEASES.glob("*/*") if path.suffix != ".json")
each_file = pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}/{path.name}")

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning", "ignore:This model was made with PyStemmer"
)


def opened(path):
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    embedder = Synonyms() if "object" in path.name else None
    return lx.load(path, unit=str.split if "function" in path.name else None, embedder=embedder)


def assert_close(ours, expected):
    if isinstance(expected, dict):
        assert ours.keys() == expected.keys()
        assert_close([ours[key] for key in expected], list(expected.values()))
    elif isinstance(expected, list):
        for pair in zip(ours, expected, strict=True):
            assert_close(*pair)
    else:
        assert ours == (pytest.approx(expected, abs=1e-5) if isinstance(expected, float) else expected)


@each_file
def test_the_answers_are_the_same_and_stay_so_when_kept_again(path, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    name = path.name.partition(".")[0]
    expected = json.loads((path.parent / "answers.json").read_text())[name]
    ask = continued if name.startswith(("new-", "partial-", "fitted-")) else answer
    thing = opened(path)
    if isinstance(thing, lx.Classifier) and ask is continued:  # it kept only options, and training may improve
        assert continued(thing)[1][: len(TEXTS)] == expected[1][: len(TEXTS)]
        return
    assert_close(ask(pickle.loads(pickle.dumps(thing))), expected)
    assert_close(ask(thing), expected)
    if path.with_name(f"{name}.lexarray").exists():
        thing.save(tmp_path / f"{name}.lexarray")
        assert_close(answer(opened(tmp_path / f"{name}.lexarray")), expected)


@each_file
def test_a_pickle_names_only_public_classes(path):
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            if (module, name) == ("lexarray", "_new"):
                return lambda *arguments: named.add(arguments[:2]) or lx._new(*arguments)
            named.add((module, name))
            return super().find_class(module, name)

    Watcher(io.BytesIO(pickle.dumps(opened(path)))).load()
    ours = {(module, name) for module, name in named if module.partition(".")[0] in ("lexarray", "torch")}
    public = {(module.__name__, name) for module in (lx, lx.keras, lx.sklearn) for name in module.__all__}
    assert set() < ours <= public


@pytest.mark.parametrize("suffix", [".lexarray", ".pickle"])
def test_an_index_of_0_2_0_opens_with_a_warning_under_another_stemmer(suffix):
    folder = "0.2.0" if stemming.version().startswith("3.0.0") else "0.2.0-pystemmer-3.0.0"
    with pytest.warns(UserWarning, match="made with PyStemmer"):
        assert opened(RELEASES / folder / f"index-english{suffix}").search("films", 1)[0].tolist() == [[1]]


class Tagged(lx.Vectorizer):
    def __init__(self, tag):
        super().__init__(min_df=2)
        self.tag = tag


def test_a_subclass_pickles_with_its_own_attributes():
    again = pickle.loads(pickle.dumps(Tagged("mine").fit(["oak elm", "oak"])))
    assert (type(again), again.tag, again.vocabulary_.tokens) == (Tagged, "mine", ["oak"])


def test_a_pickle_from_a_later_release_is_refused():
    blank, held = lx.Analyzer.__new__(lx.Analyzer), lx.Analyzer().__getstate__()
    with pytest.raises(ValueError, match="Upgrade lexarray"):
        blank.__setstate__(held | {"lexarray_format": held["lexarray_format"] + 1})
