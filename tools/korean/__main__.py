"""python -m tools.korean: trains the native Korean model from Kiwi's analyses. See docs/korean.md."""

import pickle
from collections import Counter

import lexarray as lx
from benchmarks.harness import DATA, ROOT
from benchmarks.korean_scores import agreement
from lexarray.korean import model
from tools.korean import dictionary, examples, label, train

WORK = ROOT / "build" / "korean"
MIN_COUNT = 2  # weighted occurrences that a dictionary entry needs


def cached_analyses(name: str) -> Counter[str]:
    """Kiwi's analyses of a corpus. They are cached, since computing them takes most of the time."""
    if not (cache := WORK / f"{name}.pickle").exists():
        cache.write_bytes(pickle.dumps(label.analyses(DATA / name)))
    counts: Counter[str] = pickle.loads(cache.read_bytes())
    return counts


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    training_examples = examples.build_examples(
        (cached_analyses(name), weight) for name, weight in label.CORPORA.items()
    )
    entries = dictionary.build_entries(training_examples, MIN_COUNT)
    arrays = train.fit(entries, train.training_arrays(training_examples, entries), WORK)
    train.save(arrays, entries, model.path_of(model.VERSION))
    for name in label.CORPORA:
        if texts := label.read_texts(DATA / name, held_out=True):
            ours, theirs = (lx.Analyzer(lx.Korean(engine=engine)).tokens(texts) for engine in ("native", "kiwi"))
            print(f"{name}: F1 {agreement(ours, theirs):.2%} against Kiwi on {len(texts):,} held-out texts")
