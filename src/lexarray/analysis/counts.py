"""lx.Counts: token counts that can be summed across batches, processes and machines."""

from collections.abc import Iterable

from lexarray.analysis.analyzer import Analyzer, as_analyzer, scheme_of
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.shared_list import ListCopies
from lexarray.base.state import Saved, State
from lexarray.base.types import Longs, Texts
from lexarray.words import passes
from lexarray.words.token_counts import TokenCounts


class Counts(Saved):
    """The token counts of a corpus. Create them with `Counts.of`.

    `a + b` is exactly the counts of a's texts followed by b's.

    >>> counts = Counts.of(["oak oak elm"]) + Counts.of(["elm ash"])
    >>> counts.most_common(), counts.n_texts
    ([('elm', 2), ('oak', 2), ('ash', 1)], 2)
    """

    _in_state = ("_counts",)

    def __init__(self, _counts: TokenCounts) -> None:
        self._counts = _counts

    @staticmethod
    def of(texts: Texts, analyzer: Analyzer | None = None, *, threads: int | None = None) -> "Counts":
        """Counts the tokens of some texts.

        Args:
            texts: An iterable or a column of strings or of token lists. It is read once.
            analyzer: How to tokenize the texts. By default `Analyzer()`.
            threads: How many threads to use. By default, one for each available core.

        Returns:
            The counts.
        """
        return Counts(passes.count(texts, [scheme_of(as_analyzer(analyzer))], thread_count(threads))[0][0])

    @staticmethod
    def merge(parts: Iterable["Counts"]) -> "Counts":
        """Sums the counts of several parts of a corpus.

        Args:
            parts: The counts of each part, in the order of the corpus.

        Returns:
            The counts of all their texts.
        """
        return Counts(TokenCounts.merge(map(token_counts_of, parts)))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts.merge([self, other]) if isinstance(other, Counts) else NotImplemented

    def __len__(self) -> int:
        return len(self._counts)

    def __repr__(self) -> str:
        return f"<Counts: {len(self):,} distinct tokens in {self.n_texts:,} texts>"

    @property
    def n_texts(self) -> int:
        """How many texts were counted."""
        return self._counts.n_texts

    @property
    def tokens(self) -> list[str]:
        """The tokens in order of first occurrence, which is also the order of `occurrences` and `text_counts`."""
        return self._tokens.get()

    @cached_property
    def _tokens(self) -> ListCopies:
        return ListCopies(self._counts.tokens())

    @cached_property
    def occurrences(self) -> Longs:
        """How often each token occurs."""
        return self._counts.occurrences[self._counts.first_seen_order]

    @cached_property
    def text_counts(self) -> Longs:
        """How many texts contain each token: its document frequency."""
        return self._counts.text_counts[self._counts.first_seen_order]

    def most_common(self, limit: int | None = None) -> list[tuple[str, int]]:
        """Lists the most frequent tokens.

        Args:
            limit: The maximum number of tokens to return. None returns all.

        Returns:
            (token, count) pairs, most frequent first. Ties are in alphabetical order.
        """
        return self._counts.items(self._counts.most_frequent(self._counts.ids, limit, thread_count(None)))

    def _state(self) -> State:
        return self._counts.state()

    def _restore(self, state: State) -> None:
        self._counts = TokenCounts.restore(state)


def token_counts_of(counts: Counts) -> TokenCounts:
    return counts._counts
