"""Every entry point rejects a table's rows instead of reading them as token lists."""

import pandas as pd
import polars as pl
import pytest
from fixtures.make import written_and_read

import lexarray as lx

ROWS = [("Albedo", "reflected light"), ("Tide", "rising sea")]
TEXTS = [" ".join(row) for row in ROWS]
TABLES = {
    "tuples": lambda: ROWS,
    "one-row": lambda: ROWS[:1],
    "values": lambda: pd.DataFrame(ROWS).to_numpy(),
    "generator": lambda: zip(*zip(*ROWS, strict=True), strict=True),
    "polars": lambda: pl.Series(list(map(list, ROWS))),
    "after-a-gap": lambda: [None, *ROWS],
    "lines": lambda: [("Albedo", "reflected\nlight")] * 2,
    "chinese": lambda: [("反照率", "反射的光，很亮。"), ("潮汐", "海水上涨。")],
}
USES = {
    "index": lambda rows: lx.Index().fit(rows),
    "search": lambda rows: lx.Index().fit(TEXTS).search(rows),
    "vectorizer": lambda rows: lx.Vectorizer().fit(rows),
    "transform": lambda rows: lx.Vectorizer(lx.Analyzer(ngrams=(1, 2))).fit(TEXTS).transform(rows),
    "hashing": lambda rows: lx.Encoder(buckets=99).transform(rows),
    "learned-subwords": lambda rows: lx.Encoder(subwords="bpe").fit(rows),
    "tokenizer": lambda rows: written_and_read(lx.Encoder(lx.Analyzer("space", unify=())).fit(TEXTS)).transform(rows),
    "keywords": lx.keywords,
    "vectors": lambda rows: lx.train_vectors(rows, min_count=1),
    "embed": lambda rows: lx.WordVectors(["light"], [[1]]).embed(rows),
    "classifier": lambda rows: lx.Classifier().fit(TEXTS, [0, 1]).predict(rows),
}


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("use", USES)
def test_table_rows_are_rejected(use, table):
    with pytest.raises(ValueError, match="Join each row's cells"):
        USES[use](TABLES[table]())


def test_token_lists_may_have_some_phrases_or_their_own_ngrams():
    ngrams = lx.Analyzer(ngrams=(1, 3)).tokens(["a b c d", "e f g h"])
    assert "a b c" in lx.Vectorizer().fit(ngrams).vocabulary_
    tokens = [["new york", "now"], ["at", "home", "today"], ["at", "work"]]
    assert "new york" in dict(lx.Classifier().fit(tokens, [0, 1, 1]).explain(tokens)[0])


def test_lists_of_phrases_are_accepted_if_the_vocabulary_has_phrases():
    tags = [["machine learning", "data science"], ["deep learning"]]
    assert lx.Encoder(vocabulary=["deep learning"]).transform(tags).tolist() == [[1, 1], [2]]
    assert lx.WordVectors(["deep learning"], [[1]]).embed(tags).tolist() == [[0], [1]]
    assert lx.Vectorizer(lx.Analyzer(str.splitlines)).fit_transform(tags).shape == (2, 3)
