"""train, evaluate and predict, for each kind of target."""

import json

import pyarrow.parquet as pq
import pytest
from support import SAMPLE, lexarray, noisy_topics
from tables import table

import lexarray as lx

TEXTS, CLASSES = noisy_topics(300, 15, 1, 0.4)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predicted_cells(*options):
    return json.loads(lexarray("predict", "m", TEXTS[4], "--to", "jsonl", *options))


@pytest.mark.slow
def test_train_and_evaluate_report_on_classes(write, tmp_path):
    path = write("t.csv", table([["text", "label"], *zip(TEXTS, CLASSES, strict=True)]))
    assert "Most confused pairs" in lexarray("train", path, "-o", "m", "--class-weight", "balanced", "--html", "p.html")
    assert all(
        part in (tmp_path / "p.html").read_text("utf-8") for part in ("Examples", "<span style", "Strongest for 4")
    )
    # The labels were text in training, and are numbers here.
    test = write(
        "t.jsonl", "\n".join(json.dumps({"text": text, "label": at % 15 if at else 1}) for at, text in enumerate(TEXTS))
    )
    assert json.loads(lexarray("evaluate", "m", test, "--json", "--html", "e.html"))["accuracy"] == 299 / 300
    assert "Most confident mistakes" in (tmp_path / "e.html").read_text("utf-8")
    (first, _), (second, probability) = lx.load("m").top([TEXTS[4]], 2)[0]
    cells = predicted_cells("--top", 2, "--explain")
    assert (cells["label"], cells["label_2"], cells["probability_2"]) == (first, second, round(probability, 6))
    assert cells["words"][0] in TEXTS[4].split()
    assert predicted_cells("--min-probability", 1)["label"] is None
    assert "because of: " + cells["words"][0] in lexarray("predict", "m", TEXTS[4], "--top", 2, "--explain")


@pytest.mark.slow
def test_lists_of_labels(write):
    rows = (f"__label__a{label % 3} __label__b{label % 5} {text}\n" for text, label in zip(TEXTS, CLASSES, strict=True))
    path = write("t.txt", "".join(rows))
    assert "macro F1" in lexarray("train", path, "-o", "m", "--html", "p.html")
    assert "micro F1" in lexarray("evaluate", "m", path)
    assert sorted(predicted_cells()["label"]) == lx.load("m").predict([TEXTS[4]])[0] == ["a1", "b4"]
    assert (len(predicted_cells("--top", 3)["label"]), predicted_cells("--min-probability", 1)["label"]) == (3, [])
    lexarray("predict", "m", path, "-o", "o.parquet")
    assert sorted(pq.read_table("o.parquet")["predicted_label"][4].as_py()) == ["a1", "b4"]


@pytest.mark.slow
def test_train_suggests_regress_for_continuous_labels(write):
    path = write("t.csv", table([["text", "label"], *((text, at / 7) for at, text in enumerate(TEXTS))]))
    assert "--regress" in lexarray("train", path, "-o", "m", fails=True)


@pytest.mark.slow
def test_train_learns_numbers_and_predict_gives_them(write):
    path = write("t.csv", table([["text", "label"], *((text, at % 15) for at, text in enumerate(TEXTS))]))
    assert "RMSE" in lexarray("train", path, "-o", "m", "--html", "p.html", "--regress")
    assert json.loads(lexarray("evaluate", "m", path, "--json"))["R²"] > 0.8
    assert predicted_cells()["value"] == pytest.approx(lx.load("m").predict([TEXTS[4]])[0], rel=1e-6)
    assert "do not apply" in lexarray("predict", "m", "soup", "--top", 2, fails=True)


@pytest.mark.slow
def test_the_report_colors_words_by_their_morphemes(write, tmp_path):
    rows = [(f"{word} {at}", word[0]) for at in range(20) for word in ("재밌었어요", "지루했어요")]
    options = "--unit", "korean", "--engine", "native", "--html", "p.html"
    lexarray("train", write("t.csv", table([["text", "label"], *rows])), "-o", "m", *options)
    assert "지루했어요</span>" in (tmp_path / "p.html").read_text("utf-8")


@pytest.mark.slow
def test_evaluate_needs_a_model_that_predicts():
    lx.Encoder().fit(TEXTS).save("m")
    assert "Classifier or Regressor" in lexarray("evaluate", "m", SAMPLE, fails=True)


@pytest.mark.slow
def test_commands_say_how_much_they_truncate(write):
    path = write("t.csv", "text,label\na b c d e,x\na b,y\nc d e,x\n")
    note = "Truncated 2 of 3 rows to 2 ids, which drops 4 of 10 ids (40%). The longest row has 5."
    assert note in lexarray("vectorize", path, "--to", "ids", "--length", 2, "-o", "i.npy", notes=True)
    assert note in lexarray("train", path, "--model", "embedding", "--length", 2, "--epochs", 1, "-o", "m", notes=True)
    assert not lexarray("vectorize", path, "--to", "ids", "--length", 5, "-o", "i.npy", notes=True)


@pytest.mark.slow
def test_tokenizing_flags_change_the_analyzer_of_learned_subwords():
    options = "--model", "embedding", "--epochs", 1, "--subwords", "bpe", "--max-tokens", 400, "--remove", "html"
    lexarray("train", SAMPLE, "-o", "m", "--html", "p.html", *options)
    encoder = lx.load("m").front_
    assert (encoder.subwords, encoder.analyzer.remove) == ("bpe", ("html",))


@pytest.mark.slow
def test_subwords_without_a_neural_model_name_the_flag(tmp_path):
    message = lexarray("train", SAMPLE, "-o", tmp_path / "m.lexarray", "--subwords", "bpe", fails=True)
    assert "--subwords needs a neural model" in message


@pytest.mark.slow
def test_the_flags_of_an_ensemble_reach_its_network(write, tmp_path):
    write("t.csv", table([["text", "label"], *zip(TEXTS[:60], (CLASSES[:60] % 2).tolist(), strict=True)]))
    options = {"network": "gru", "dim": 3, "units": 2, "layers": 2, "epochs": 2, "schedule": "constant", "dropout": 0.1}
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    flags += ["--no-bidirectional", "--no-vectors", "--word-dropout", 0, "--device", "cpu", "--html", "p.html"]
    lexarray("train", "t.csv", "-o", "m", "--model", "ensemble", *flags)
    assert lx.load("m").get_params().items() >= (options | {"bidirectional": False, "word_dropout": 0}).items()
    assert (tmp_path / "p.html").read_text("utf-8").count("Learning curve") >= 2


@pytest.mark.slow
def test_predict_and_evaluate_take_a_device():
    lx.Classifier("mlp", epochs=1).fit(lx.read(SAMPLE)).save("m")
    assert predicted_cells("--device", "cpu") == predicted_cells()
    assert "cannot use device='gpu'" in lexarray("evaluate", "m", SAMPLE, "--device", "gpu", fails=True)
