"""The two engines for Korean morphemes, beside mecab-ko and KoNLPy's Okt, which needs Java."""

import functools
import multiprocessing
from typing import Any

import lexarray as lx
from benchmarks.control import beside
from benchmarks.harness import DATA, corpus, first_call, header, peak_megabytes, ratio, row, seconds
from benchmarks.korean_scores import agreement, klue
from lexarray.base.machine import thread_count
from lexarray.base.state import from_state, to_state
from lexarray.korean import model

ENGINES = "native", "kiwi"
FIRST_USE = "lx.Analyzer(lx.Korean(engine={!r}))('영화가 정말 재미있어요')"


def analyzer(engine: str, **options: Any) -> lx.Analyzer:
    return lx.Analyzer(lx.Korean(engine=engine, **options))


def spaced_by_mecab(texts: list[str]) -> list[str]:
    import mecab_ko

    return list(map(mecab_ko.Tagger("-Owakati").parse, texts))


def speed() -> None:
    from konlpy.tag import Okt

    texts, spaced, cores = list(corpus("nsmc", "test")), lx.Vectorizer(lx.Analyzer("space")), thread_count(None)
    as_unit = lx.Vectorizer(lx.Analyzer(Okt().morphs, lower=False))
    parts = [texts[len(texts) * at // cores : len(texts) * (at + 1) // cores] for at in range(cores)]

    def with_engine(engine: str) -> Any:
        return lx.Vectorizer(analyzer(engine)).fit_transform(texts)

    def in_processes() -> Any:
        return spaced.fit_transform(text for part in pool.map(spaced_by_mecab, parts) for text in part)

    header("NSMC's 50,000 test reviews, to TF-IDF, beside", "peer", "the native engine", "ratio")
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        for name, peer, fraction in (
            ("Kiwi", lambda: with_engine("kiwi"), 1),
            ("mecab-ko, one process", lambda: spaced.fit_transform(spaced_by_mecab(texts)), 1),
            ("mecab-ko, a process a core", in_processes, 1),
            ("KoNLPy's Okt, on one core and a tenth of the reviews", lambda: as_unit.fit_transform(texts[::10]), 0.1),
        ):
            title, theirs, ours = beside(name, peer, lambda: with_engine("native"), 7)
            rates = (f"{len(texts) / duration:,.0f} a second" for duration in (theirs / fraction, ours))
            row(title, *rates, ratio(theirs / fraction, ours))


def again() -> None:
    texts = list(corpus("nsmc", "test"))
    ours, theirs = (
        functools.partial(lx.Vectorizer(analyzer(engine)).fit(texts).transform, texts) for engine in ENGINES
    )
    ours()
    title, *times = beside("Kiwi, `transform` again", theirs, ours, 7)
    row(title, *(f"{len(texts) / duration:,.0f} a second" for duration in times), ratio(*times))


def content_words() -> None:
    """Neither model has seen these texts, nor any text from the last three sources."""
    korean = lx.Korean(tags=["NNG", "NNP", "VV", "VA"])
    (first_state := to_state(korean)).settings["native_model"] = 1
    models = lx.Analyzer(from_state(lx.Korean, first_state)), lx.Analyzer(korean)
    comments = [line.split("\t") for line in (DATA / "eval" / "klue-dp-dev.tsv").read_text("utf-8").splitlines()]
    sources = {f"{name.upper()}'s test set": list(corpus(name, "test")) for name in ("nsmc", "beep", "ynat")}
    for title, name in ("Airbnb reviews in KLUE", "airbnb"), ("Wikitree news in KLUE", "wikitree"):
        sources[title] = [cells[1] for cells in comments if cells[0].startswith("##") and cells[0].endswith(name)]
    sources["AutoRAG's documents"] = list(
        lx.read(DATA / "search" / "autorag-ko" / "corpus.jsonl.gz", text="text", label=False)
    )
    header("F1 against Kiwi on nouns, verbs and adjectives", "model 1", "model 2", "fewer disagreements")
    for title, texts in sources.items():
        expected = analyzer("kiwi", tags=korean.tags).tokens(texts)
        first, second = (agreement(own.tokens(texts), expected) for own in models)
        row(title, f"{first:.1%}", f"{second:.1%}", f"{(second - first) / (1 - first):.0%}")


def quality() -> None:
    header("", "native", "Kiwi")
    for name in "nsmc", "ynat":
        train, test = corpus(name, "train"), corpus(name, "test")
        tokens = [(analyzer(engine).tokens(train), analyzer(engine).tokens(test)) for engine in ENGINES]
        row(f"F1 against Kiwi's tokens, {name.upper()}'s test set", f"{agreement(tokens[0][1], tokens[1][1]):.1%}", "")
        classifier = lx.Classifier(analyzer=lx.Analyzer(ngrams=(1, 2)), progress=False)
        scores = (classifier.fit(seen, train.labels).score(held, test.labels) for seen, held in tokens)
        row(f"`Classifier` on morpheme 1-2-grams, {name.upper()}", *(f"{score:.2%}" for score in scores))
    sentences, expected = klue(DATA / "eval" / "klue-dp-dev.tsv")
    found = (analyzer(engine, lemmas=False, split_affixes=True).tokens(sentences) for engine in ENGINES)
    row("F1 against KLUE's annotators", *(f"{agreement(tokens, expected):.1%}" for tokens in found))


def costs() -> None:
    row("first use", *(seconds(first_call("", FIRST_USE.format(engine), 3)) for engine in ENGINES))
    row("memory", *(f"{peak_megabytes('', FIRST_USE.format(engine)):.0f} MB" for engine in ENGINES))
    row("model", f"{model.path_of(model.VERSION).stat().st_size / 1e6:.1f} MB", "")


def run() -> None:
    speed()
    again()
    content_words()
    quality()
    costs()
