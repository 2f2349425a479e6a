"""Korean morphemes against Kiwi alone and KoNLPy's Okt, which needs Java."""

import statistics

from konlpy.tag import Okt

import lexarray as lx
from benchmarks.harness import corpus, header, ratio, row, timed
from lexarray.words.kiwi import kiwi_for


def run() -> None:
    texts, kiwi = list(corpus("nsmc", "test"))[:20_000], kiwi_for(())
    vectorizer = lx.Vectorizer(lx.Analyzer("korean"))
    # In turns, so that a slow minute on the machine hits both.
    pairs = [
        (timed(lambda: sum(map(len, kiwi.tokenize(texts))), 1)[0], timed(lambda: vectorizer.fit_transform(texts), 1)[0])
        for _ in range(5)
    ]
    alone, ours = map(statistics.median, zip(*pairs, strict=True))
    okt = Okt()
    okt_time = timed(lambda: [okt.morphs(text) for text in texts])[0]
    header("20,000 NSMC reviews", "reviews a second", "lexarray's speed beside it", "target")
    row("lexarray, texts to TF-IDF", f"{len(texts) / ours:,.0f}", "", "")
    row("Kiwi's batch call alone, tokens left unread", f"{len(texts) / alone:,.0f}", f"{alone / ours:.0%}", "90%")
    row("KoNLPy's `Okt().morphs`", f"{len(texts) / okt_time:,.0f}", ratio(okt_time, ours), "4x")

    as_unit = lx.Analyzer(okt.morphs, lower=False)
    assert as_unit.tokens(texts[:500]) == [okt.morphs(text) for text in texts[:500]]
