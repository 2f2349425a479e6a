"""python -m tools.korean: trains the native Korean model from Kiwi's analyses. See docs/korean.md."""

import pickle
from collections.abc import Callable

from benchmarks.harness import DATA, ROOT
from lexarray.korean import model
from tools.korean import dictionary, homographs, label, lexicon, train
from tools.korean.examples import Source, build_examples, segmented
from tools.korean.label import Labelled

WORK = ROOT / "build" / "korean"
CORPORA = {
    "nsmc-train.jsonl.gz": Source(weight=3, rate=1.5, joins=0.1),
    "korean-everyday.txt.gz": Source(weight=3, rate=1.5, joins=0.1),
    "beep-train.jsonl.gz": Source(weight=3, rate=1.5, joins=0.1),
    "ynat-train.jsonl.gz": Source(weight=3, rate=1),
    "kowiki.txt.gz": Source(weight=1, rate=0.4, joins=0.02),
}
LEXICON, RECOMBINED = Source(weight=0, rate=0.7, is_lexicon=True), Source(weight=0, rate=1)
HOMOGRAPHS = Source(weight=0, rate=1, only_second=True)
RECOMBINED_TEXTS = 300_000
FREQUENT = 20  # occurrences, above which a word is sampled less
MIN_COUNT = 2  # weighted occurrences that a dictionary entry needs


def cached(name: str, compute: Callable[[], Labelled]) -> Labelled:
    """Kiwi's analyses take most of the time."""
    if not (cache := WORK / f"{name}.pickle").exists():
        cache.write_bytes(pickle.dumps(tuple(segmented(compute()))))
    return Labelled(*pickle.loads(cache.read_bytes()))


def recombined() -> Labelled:
    informal = [
        text for name, source in CORPORA.items() if source.joins > 0.05 for text in label.read_texts(DATA / name)
    ]
    return label.label(lexicon.recombined(informal, RECOMBINED_TEXTS))


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    corpora = [
        (cached(name, lambda name=name: label.label(label.read_texts(DATA / name))), source)
        for name, source in CORPORA.items()
    ]
    corpora.append((homographs.reinflected([corpus for corpus, _ in corpora]), HOMOGRAPHS))
    corpora += (cached("lexicon", lexicon.labelled), LEXICON), (cached("recombined", recombined), RECOMBINED)
    examples, settings = build_examples(corpora, FREQUENT), train.Settings()
    entries = dictionary.build_entries(examples, MIN_COUNT, lexicon.known_words())
    arrays = train.fit(train.compile_trainer(WORK), entries, train.training_arrays(examples, entries), settings)
    train.save(arrays, entries, settings, model.path_of(model.VERSION))


if __name__ == "__main__":
    main()
