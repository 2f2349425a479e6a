"""python -m tools.korean: learns the native Korean model from Kiwi's analyses. See docs/korean.md."""

import pickle
from collections import Counter

import lexarray as lx
from benchmarks.harness import DATA, ROOT
from benchmarks.korean_scores import agreement
from lexarray.korean import model
from tools.korean import dictionary, examples, label, train

WORK = ROOT / "build" / "korean"
LEAST = 2  # weighted occurrences of a dictionary entry


def labelled(name: str) -> Counter[str]:
    """Kept, since Kiwi takes most of the time."""
    if not (kept := WORK / f"{name}.pickle").exists():
        kept.write_bytes(pickle.dumps(label.analyses(DATA / name)))
    counts: Counter[str] = pickle.loads(kept.read_bytes())
    return counts


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    found = examples.examples_of((labelled(name), weight) for name, weight in label.CORPORA.items())
    entries = dictionary.entries_of(found, LEAST)
    train.save(train.fit(entries, train.turns_of(found, entries), WORK), entries, model.path_of(model.VERSION))
    for name in label.CORPORA:
        if texts := label.texts_of(DATA / name, held_out=True):
            ours, theirs = (lx.Analyzer(lx.Korean(engine=engine)).tokens(texts) for engine in ("native", "kiwi"))
            print(f"{name}: F1 {agreement(ours, theirs):.2%} against Kiwi on {len(texts):,} held-out texts")
