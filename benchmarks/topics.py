"""Long texts in 20 topics, made from Wikipedia. An article's topic is what its first sentence says that it is."""

import collections
import functools
import re

import numpy as np

import lexarray as lx
from benchmarks.harness import DATA

Rows = tuple[list[str], list[str]]

_NOUNS = {
    "city": "city town capital",
    "country": "country republic",
    "island": "island river lake mountain",
    "ruler": "emperor king queen",
    "politician": "politician statesman president",
    "film": "film",
    "actor": "actor actress director filmmaker",
    "writer": "writer author poet novelist playwright",
    "book": "book novel",
    "philosopher": "philosopher theologian",
    "scientist": "mathematician physicist scientist astronomer chemist",
    "painter": "painter sculptor artist architect",
    "musician": "composer musician singer band",
    "chemical": "element compound",
    "organism": "genus species plant",
    "language": "language letter alphabet",
    "game": "game",
    "sport": "sport club team",
    "company": "company corporation manufacturer",
    "university": "university college",
}
_TOPICS = {noun: topic for topic, nouns in _NOUNS.items() for noun in nouns.split()}
_DEFINITION = re.compile(rf"\b(?:is|was) (?:an?|the) (?:[\w-]+ ){{0,4}}?({'|'.join(_TOPICS)})\b", re.IGNORECASE)


@functools.cache
def articles() -> list[tuple[str, list[str]]]:
    """Each article's topic, and up to eight of its paragraphs of over 400 characters, other than the first."""
    random, found = np.random.default_rng(0), []
    for page in lx.read(DATA / "enwiki-2015.jsonl.gz"):
        paragraphs = [part for part in page[400:].split("\n")[1:] if len(part) > 400]
        if (match := _DEFINITION.search(page[:400])) and paragraphs:
            found.append(
                (_TOPICS[match[1].lower()], [paragraphs[at] for at in random.permutation(len(paragraphs))[:8]])
            )
    return found


def split(
    pages: list[tuple[str, list[str]]], every: int = 3, first: int = 0
) -> tuple[list[tuple[str, list[str]]], ...]:
    """Holds out every third article of each topic."""
    seen, parts = collections.Counter[str](), ([], [])
    for page in pages:
        parts[seen[page[0]] % every == first].append(page)
        seen[page[0]] += 1
    return parts


def rows(pages: list[tuple[str, list[str]]]) -> Rows:
    return [text for _, texts in pages for text in texts], [topic for topic, texts in pages for _ in texts]


def wikipedia_topics() -> tuple[Rows, Rows]:
    train, test = split(articles())
    return rows(train), rows(test)
