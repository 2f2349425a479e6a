"""Plain Python versions of the subword kernels."""

import itertools
from collections import Counter


def word_pieces(word, vocab, prefix="##"):
    pieces, rest = [], word
    while rest:
        mark = prefix * bool(pieces)
        if (size := next((size for size in range(len(rest), 0, -1) if mark + rest[:size] in vocab), None)) is None:
            return None
        pieces.append(mark + rest[:size])
        rest = rest[size:]
    return pieces


def merged(symbols, merges, prefix=""):
    ranks = {tuple(pair): rank for rank, pair in enumerate(merges)}
    while found := [(ranks[pair], at) for at, pair in enumerate(itertools.pairwise(symbols)) if pair in ranks]:
        at = min(found)[1]
        symbols = [*symbols[:at], symbols[at] + symbols[at + 1][len(prefix) :], *symbols[at + 2 :]]
    return symbols


def best_pieces(word, scores):
    """Every letter has a score."""
    best = [(0, [])]
    for end in range(1, len(word) + 1):
        ways = [
            (best[at][0] + scores[piece], [*best[at][1], piece])
            for at in range(end)
            if (piece := word[at:end]) in scores
        ]
        best.append(max(ways, key=lambda way: way[0]))
    return best[-1][1]


def learned_tokens(texts, room, min_count):
    """The tokens after the bytes, and the merges. Each text is a tuple of words."""

    def in_enough_texts(parts_of):
        found = Counter(part for text in set(texts) for part in {one for word in text for one in parts_of(words[word])})
        return {part for part, count in found.items() if count > 1 or min_count == 1}

    counts, least = Counter(itertools.chain.from_iterable(texts)), min_count or 1
    words = {word: ["##" * (at > 0) + char for at, char in enumerate(word)] for word in counts}
    letters = Counter()
    for word, symbols in words.items():
        for symbol in symbols:
            letters[symbol] += counts[word]
    order = {symbol: 2 * ord(symbol[-1]) + (len(symbol) > 1) for symbol in [*letters, "#"]}
    savings = {
        one: letters[one] * max(len(one.encode()) - 1, 1) for one in in_enough_texts(list) if letters[one] >= least
    }
    tokens, merges = ["#"], []
    while len(tokens) < room:
        pairs, allowed = Counter(), in_enough_texts(itertools.pairwise)
        for word, symbols in words.items():
            for pair in itertools.pairwise(symbols):
                pairs[pair] += counts[word]
        offers = [(-saving, 0, order[letter], letter) for letter, saving in savings.items() if letter not in tokens]
        offers += [
            (-count, 1, (order[left], order[right]), (left, right))
            for (left, right), count in pairs.items()
            if count >= least and (left, right) in allowed and not (left == "#" and right.startswith("###"))
        ]
        if not offers:
            break
        if isinstance(best := min(offers)[-1], str):
            tokens.append(best)
            continue
        merges.append(best)
        tokens.append(best[0] + best[1][2:])
        order[tokens[-1]] = 0x220000 + len(tokens)
        words = {word: merged(symbols, [best], "##") for word, symbols in words.items()}
    return tokens, merges


def learned_pieces(word, tokens, merges):
    letters = ("##" * (at > 0) + char for at, char in enumerate(word))
    spelled = ([one] if one in tokens else [f"<0x{byte:02X}>" for byte in one.encode()] for one in letters)
    return merged(list(itertools.chain.from_iterable(spelled)), merges, "##")
