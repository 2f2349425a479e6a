"""python -m benchmarks.picture: draws docs/speed.svg from the tables in docs/benchmarks.md."""

import math
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
# Each bar's words, its peer, and how its row in the tables starts. Its length is that row's first ratio.
BARS = [
    ("Korean morphemes to TF-IDF", "Kiwi", "Kiwi |"),
    ("TF-IDF", "scikit-learn", "IMDB, word TF-IDF, `fit_transform`"),
    ("BM25 index", "bm25s", "bm25s |"),
    ("Tokenizer, with the same ids", "Keras", "IMDB, `fit_on_texts`"),
    ("Skip-gram word vectors", "gensim", "skipgram |"),
    ("Classifier with 77 classes", "scikit-learn", "Banking77 | 9"),
    ("BERT's subword ids", "nanotoken", "IMDB, BERT, first call"),
    ("Sentence embeddings", "sentence-transformers", "MiniLM on Banking77"),
]
_LEFT, _REACH, _STEP = 230, 380, 30


def drawn(tables: str) -> str:
    tables = tables.replace(" † |", " |")
    ratios = [float(re.findall(rf"^\| {re.escape(start)}.*?([\d.]+)x", tables, re.MULTILINE)[0]) for *_, start in BARS]
    shapes = [f'<text x="{_LEFT}" y="24" font-weight="600">Times as fast, on two cores</text>']
    for at, (ratio, (work, peer, _)) in enumerate(sorted(zip(ratios, BARS, strict=True), reverse=True)):
        top, length = 40 + at * _STEP, math.ceil(_REACH * ratio / max(ratios))
        shapes += [
            f'<text x="{_LEFT - 10}" y="{top + 15}" text-anchor="end">{work}</text>',
            f'<rect x="{_LEFT}" y="{top}" width="{length}" height="20" rx="2" fill="#2563b0"/>',
            f'<text x="{_LEFT + length + 8}" y="{top + 15}">'
            f'<tspan font-weight="600">{ratio:.2g}x</tspan> {peer}</text>',
        ]
    height = 44 + len(BARS) * _STEP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" viewBox="0 0 720 {height}" font-size="14" '
        f'font-family="system-ui, sans-serif" fill="#1d2733">\n'
        f'<rect width="720" height="{height}" rx="6" fill="#fff"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(drawn((DOCS / "benchmarks.md").read_text("utf-8")), "utf-8")
