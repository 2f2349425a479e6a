"""`lx.sentences`."""

from lexarray import _core
from lexarray.base.machine import thread_count
from lexarray.base.types import Longs, Texts
from lexarray.segments.korean_endings import split_at_endings
from lexarray.segments.rules import sentence_rules
from lexarray.segments.segments import Segments, split_in_chunks


def sentences(texts: Texts, *, threads: int | None = None) -> Segments:
    """Splits texts into sentences.

    A sentence ends at final punctuation, at a blank line, between lines that are not wrapped prose, and after a Korean
    sentence-final ending. Only the whitespace between sentences is left out, so a blank or missing text has none.

    Args:
        texts: strings.
        threads: the number of threads. By default, all cores are used.

    Returns:
        The sentences of all texts in order, with their `.rows` and `.spans`.

    Raises:
        InputTypeError: `texts` is a single string, or a row is not a string.

    >>> list(sentences(["Dr. Kim paid $3.50. Was it enough?", "배송이 빨라요 또 살게요"]))
    ['Dr. Kim paid $3.50.', 'Was it enough?', '배송이 빨라요', '또 살게요']
    """
    n_threads = thread_count(threads)

    def split(chunk: list[str], first_row: int) -> tuple[list[str], Longs]:
        found = find_sentences(chunk, n_threads)
        return _core.substrings(chunk, found.ravel(), n_threads), found

    return split_in_chunks(texts, "Sentences", split)


def find_sentences(texts: list[str], threads: int) -> Longs:
    """Returns the row, start and end of each sentence."""
    found = sentence_rules().find(texts, threads).reshape(-1, 4)
    return split_at_endings(texts, found[:, :3], has_hangul=found[:, 3] != 0)
