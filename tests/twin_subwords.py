"""Reference implementations, in plain Python, of the core's subword algorithms."""

import itertools
from collections import Counter


def word_piece_encode(word, vocab, prefix="##"):
    pieces, rest = [], word
    while rest:
        marker = prefix if pieces else ""
        if (size := next((size for size in range(len(rest), 0, -1) if marker + rest[:size] in vocab), None)) is None:
            return None
        pieces.append(marker + rest[:size])
        rest = rest[size:]
    return pieces


def apply_merges(symbols, merges, prefix=""):
    ranks = {tuple(pair): rank for rank, pair in enumerate(merges)}
    while found := [(ranks[pair], i) for i, pair in enumerate(itertools.pairwise(symbols)) if pair in ranks]:
        i = min(found)[1]
        symbols = [*symbols[:i], symbols[i] + symbols[i + 1][len(prefix) :], *symbols[i + 2 :]]
    return symbols


def unigram_encode(word, scores):
    """Unigram: the segmentation with the highest total score. Every character must have a score."""
    best = [(0, [])]
    for end in range(1, len(word) + 1):
        candidates = [
            (best[i][0] + scores[piece], [*best[i][1], piece]) for i in range(end) if (piece := word[i:end]) in scores
        ]
        best.append(max(candidates, key=lambda candidate: candidate[0]))
    return best[-1][1]


def initial_symbols(word):
    return [f"##{char}" if i else char for i, char in enumerate(word)]


def learn_bpe(texts, size, min_count):
    """Learns BPE, and returns the tokens that follow the byte tokens, and the merges. Each text is a tuple of words."""

    def in_enough_texts(parts_of):
        found = Counter(
            part for text in set(texts) for part in {item for word in text for item in parts_of(words[word])}
        )
        return {part for part, count in found.items() if count > 1 or min_count == 1}

    counts = Counter(itertools.chain.from_iterable(texts))
    threshold = min_count or 1
    words = {word: initial_symbols(word) for word in counts}
    letters = Counter()
    for word, symbols in words.items():
        for symbol in symbols:
            letters[symbol] += counts[word]
    order = {symbol: 2 * ord(symbol[-1]) + (len(symbol) > 1) for symbol in [*letters, "#"]}
    savings = {
        letter: letters[letter] * max(len(letter.encode()) - 1, 1)
        for letter in in_enough_texts(list)
        if letters[letter] >= threshold
    }
    tokens, merges = ["#"], []
    while len(tokens) < size:
        pairs, allowed = Counter(), in_enough_texts(itertools.pairwise)
        for word, symbols in words.items():
            for pair in itertools.pairwise(symbols):
                pairs[pair] += counts[word]
        candidates = [(-saving, 0, order[letter], letter) for letter, saving in savings.items() if letter not in tokens]
        candidates += [
            (-count, 1, (order[left], order[right]), (left, right))
            for (left, right), count in pairs.items()
            if count >= threshold and (left, right) in allowed and not (left == "#" and right.startswith("###"))
        ]
        if not candidates:
            break
        if isinstance(best := min(candidates)[-1], str):
            tokens.append(best)
            continue
        merges.append(best)
        tokens.append(best[0] + best[1][2:])
        order[tokens[-1]] = 0x220000 + len(tokens)
        words = {word: apply_merges(symbols, [best], "##") for word, symbols in words.items()}
    return tokens, merges


def learned_bpe_encode(word, tokens, merges):
    letters = initial_symbols(word)
    with_fallback = (
        [letter] if letter in tokens else [f"<0x{byte:02X}>" for byte in letter.encode()] for letter in letters
    )
    return apply_merges(list(itertools.chain.from_iterable(with_fallback)), merges, "##")


def chunks(text, unsafe, with_punctuation):
    def starts_chunk(previous, char):
        if previous in unsafe:
            return False
        if char == " ":
            return previous > " " and previous != "\x7f"
        return with_punctuation and char in '\n!"#$%&()*+,-./:;?' and (previous.isalpha() or not previous.isascii())

    starts = [i for i, char in enumerate(text) if i == 0 or starts_chunk(text[i - 1], char)]
    return [text[start:end] for start, end in itertools.pairwise([*starts, len(text)])]
