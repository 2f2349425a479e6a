"""Plain Python references for the core's kernels, written from the documented rules and sharing no code with them."""

import math
import re
import string
import unicodedata
from collections import Counter

import numpy as np

ACCENT_RANGES = [(0x300, 0x337), (0x339, 0x36F), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF), (0xFE20, 0xFE2F)]


RULES = ("apostrophes", "dotted-i", "invisibles", "keycaps", "ligatures", "spaces", "widths")
INVISIBLE = [(0xAD, 0xAD), (0x34F, 0x34F), (0x61C, 0x61C), (0x200E, 0x200F), (0x202A, 0x202E), (0x2060, 0x2064)]
INVISIBLE += [(0x2066, 0x206F), (0xFEFF, 0xFEFF)]
UNSPACED = [(0xE00, 0x109F), (0x1780, 0x17FF), (0x1950, 0x1B7F), (0x3040, 0x30FF), (0x3400, 0x9FFF), (0xA980, 0xAADF)]
NON_JOINING = [(0, 0x52F), (0x1100, 0x11FF), (0x1E00, 0x1FFF), (0x3130, 0x318F), (0xAC00, 0xD7A3)]


def within(char, ranges):
    return char != "" and any(low <= ord(char) <= high for low, high in ranges)


def folded(char, unify):
    if char < "\xa0":
        return char
    kind, *parts = unicodedata.decomposition(char).split() or [""]
    if char in "\u3164\uffa0":
        return " " if "invisibles" in unify else char
    if "spaces" in unify and unicodedata.category(char) == "Zs" and char not in "\u1680\u3000":
        return " "
    if "widths" in unify and kind in ("<wide>", "<narrow>"):
        return chr(int(parts[0], 16))
    if "ligatures" in unify and "\ufb00" <= char <= "\ufb06":
        return unicodedata.normalize("NFKC", char)
    if "apostrophes" in unify and char in "‘’ʼ´":
        return "'"
    return "" if "invisibles" in unify and within(char, INVISIBLE) else char


def strip_redundant_marks(text):
    def space(run):
        before, after = text[max(run.start() - 1, 0) : run.start()], text[run.end() : run.end() + 1]
        return run[0] if within(before, UNSPACED) or within(after, UNSPACED) else ""

    def joiners(run):
        before, after = spaced[max(run.start() - 1, 0) : run.start()], spaced[run.start() + 1 : run.start() + 2]
        in_keycap = run[0][0] in "\ufe0e\ufe0f" and after == "\u20e3"
        return "" if within(before, NON_JOINING) and before not in "©®" and not in_keycap else run[0]

    spaced = re.sub("\u200b+", space, text)
    return re.sub("[\u200c\u200d\ufe0e\ufe0f]+", joiners, spaced)


def clean(text, unit, lower, remove, unify, symbols=False):
    text = "".join(folded(char, unify) for char in unicodedata.normalize("NFC", text))
    if "keycaps" in unify and (unit == "word" or (unit == "space" and symbols)):
        text = re.sub("[0-9]\ufe0f?\u20e3|ℹ\ufe0f", lambda emoji: f" {emoji[0]} " if symbols else " ", text)
    text = text.lower() if lower else text
    text = text.replace("İ".lower(), "i") if lower and "dotted-i" in unify else text
    if "accents" in remove:
        parts = unicodedata.normalize("NFD", text)
        text = "".join(c for c in parts if not any(low <= ord(c) <= high for low, high in ACCENT_RANGES))
    kept = []
    for char in text:
        if "punctuation" in remove and (char in string.punctuation or unicodedata.category(char)[0] == "P"):
            kept.append(" " if unit == "word" and char not in "'’_" else "")
        elif not ("digits" in remove and unicodedata.category(char) == "Nd"):
            kept.append(char)
    text = "".join(kept)
    return unicodedata.normalize("NFC", strip_redundant_marks(text) if "invisibles" in unify else text)


def role(char, unit, symbols):
    """One letter for each role, so that the grammar can be a regular expression."""
    code_point, group, name = ord(char), unicodedata.category(char)[0], unicodedata.name(char, "")
    if char.isspace():
        return " "
    if char in "'’":
        return "q"
    if char in "\u200c\u200d":
        return "j"
    if name.startswith("VARIATION SELECTOR") or code_point == 0x20E3:
        return "t"
    if symbols and (0x1F3FB <= code_point <= 0x1F3FF or 0xE0020 <= code_point <= 0xE007F):
        return "t"
    if group == "M":
        return "m"
    if group in "LN" or char == "_":
        han = re.match("CJK (UNIFIED|COMPATIBILITY) IDEOGRAPH|HIRAGANA|HENTAIGANA", name) or char in "々〇〻"
        return "h" if han and unit == "word" else "w"
    if symbols and 0x1F1E6 <= code_point <= 0x1F1FF:
        return "f"
    if symbols and (group == "S" or 0x1F000 <= code_point <= 0x1FAFF):
        return "s"
    if symbols and group == "P":
        return "h"
    return " " if unit == "word" else "w"


def tokens(
    text, unit="word", lower=True, symbols=False, remove=(), unify=RULES, stop_words=(), min_length=1, ngrams=(1, 1)
):
    text = clean(text, unit, lower, remove, unify, symbols)
    if unit == "char":
        units = list(text)
    elif unit == "space" and not symbols:
        units = text.split()
    else:
        grammar = "[wm](?:[wmt]|[qj][wm])*|s(?:[mt]|js)*|(?:ff?|h)[mt]*" + ("|q[mt]*" if symbols else "")
        roles = "".join(role(char, unit, symbols) for char in text)
        units = [text[found.start() : found.end()] for found in re.finditer(grammar, roles)]
    stopped = {clean(word, None, lower, remove, unify) for word in stop_words}
    units = [token for token in units if token not in stopped and len(token) >= min_length]
    separator = "" if unit == "char" else " "
    return [
        separator.join(units[i : i + n]) for n in range(ngrams[0], ngrams[1] + 1) for i in range(len(units) - n + 1)
    ]


def ranked(rows):
    counts = Counter(token for row in rows for token in row)
    return sorted(counts, key=lambda token: (-counts[token], token))


def counts(rows):
    """Each token's count, in order of first occurrence, and the number of rows that contain it."""
    return Counter(token for row in rows for token in row), Counter(token for row in rows for token in set(row))


def matrix(rows, columns, weighting, sublinear=False):
    document_frequency = Counter(token for row in rows for token in set(row))
    n_nonempty = sum(map(bool, rows))
    mean_length = sum(map(len, rows)) / n_nonempty
    result = []
    for row in rows:
        cells = [float(row.count(token)) for token in columns]
        for i, (token, count) in enumerate(zip(columns, cells, strict=True)):
            if count and sublinear:
                cells[i] = 1 + math.log(count)
            if weighting == "binary":
                cells[i] = min(count, 1)
            elif weighting == "tfidf":
                cells[i] *= 1 + math.log((1 + len(rows)) / (1 + document_frequency[token]))
            elif weighting == "bm25":
                idf = math.log(1 + (n_nonempty - document_frequency[token] + 0.5) / (document_frequency[token] + 0.5))
                cells[i] = idf * count / (count + 1.2 * (0.25 + 0.75 * len(row) / mean_length))
        length = {"tfidf": math.hypot(*cells), "freq": sum(cells)}.get(weighting)
        result.append([cell / (length or 1) for cell in cells])
    return result


def padded(rows, length, side, keep):
    truncated = [row[:length] if keep == "start" else row[max(len(row) - length, 0) :] for row in rows]
    return [
        row + [0] * (length - len(row)) if side == "right" else [0] * (length - len(row)) + row for row in truncated
    ]


def pair_counts(rows, window):
    counts = Counter()
    for row in rows:
        for i, word in enumerate(row):
            for other in range(max(i - window, 0), min(i + window + 1, len(row))):
                if other != i and word <= row[other]:
                    counts[word, row[other]] += 1 / abs(other - i)
    return counts


def descend(rows, order, weights, duals, targets, costs, hinge):
    """One step of dual coordinate descent for each row in `order`, in place. `rows` end with their constant 1."""
    for i in order:
        slack = 1 / (2 * costs[i])
        moved = duals[i] + (targets[i] - rows[i] @ weights - duals[i] * slack) / (rows[i] @ rows[i] + slack)
        moved[(moved * targets[i] < 0) & hinge] = 0
        weights += np.outer(rows[i], moved - duals[i])
        duals[i] = moved
