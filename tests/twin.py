"""Plain Python twins of the core's kernels, written from the documented rules and sharing no code with them."""

import math
import re
import string
import unicodedata
from collections import Counter

ACCENT_RANGES = [(0x300, 0x337), (0x339, 0x36F), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF), (0xFE20, 0xFE2F)]


def clean(text, unit, lower, remove):
    text = unicodedata.normalize("NFC", text)
    text = text.lower() if lower else text
    if "accents" in remove:
        parts = unicodedata.normalize("NFD", text)
        text = "".join(c for c in parts if not any(low <= ord(c) <= high for low, high in ACCENT_RANGES))
    kept = []
    for char in text:
        if "punctuation" in remove and (char in string.punctuation or unicodedata.category(char)[0] == "P"):
            kept.append(" " if unit == "word" and char not in "'’_" else "")
        elif not ("digits" in remove and unicodedata.category(char) == "Nd"):
            kept.append(char)
    return unicodedata.normalize("NFC", "".join(kept))


def role(char, unit, symbols):
    """One letter for each role, so that the grammar can be a regular expression."""
    point, group, name = ord(char), unicodedata.category(char)[0], unicodedata.name(char, "")
    if char.isspace():
        return " "
    if char in "'’":
        return "q"
    if char in "\u200c\u200d":
        return "j"
    if name.startswith("VARIATION SELECTOR") or point == 0x20E3:
        return "t"
    if symbols and (0x1F3FB <= point <= 0x1F3FF or 0xE0020 <= point <= 0xE007F):
        return "t"
    if group == "M":
        return "m"
    if group in "LN" or char == "_":
        han = re.match("CJK (UNIFIED|COMPATIBILITY) IDEOGRAPH|HIRAGANA|HENTAIGANA", name) or char in "々〇〻"
        return "h" if han and unit == "word" else "w"
    if symbols and 0x1F1E6 <= point <= 0x1F1FF:
        return "f"
    if symbols and (group == "S" or 0x1F000 <= point <= 0x1FAFF):
        return "s"
    if symbols and group == "P":
        return "h"
    return " " if unit == "word" else "w"


def tokens(text, unit="word", lower=True, symbols=False, remove=(), stop_words=(), ngrams=(1, 1)):
    text = clean(text, unit, lower, remove)
    if unit == "char":
        units = list(text)
    elif unit == "space" and not symbols:
        units = text.split()
    else:
        grammar = "[wm](?:[wmt]|[qj][wm])*|s(?:[mt]|js)*|(?:ff?|h)[mt]*" + "|q[mt]*" * symbols
        roles = "".join(role(char, unit, symbols) for char in text)
        units = [text[found.start() : found.end()] for found in re.finditer(grammar, roles)]
    stopped = {clean(word, None, lower, remove) for word in stop_words}
    units = [token for token in units if token not in stopped]
    glue = "" if unit == "char" else " "
    return [glue.join(units[at : at + n]) for n in range(ngrams[0], ngrams[1] + 1) for at in range(len(units) - n + 1)]


def ranked(rows):
    counts = Counter(token for row in rows for token in row)
    return sorted(counts, key=lambda token: (-counts[token], token))


def counts(rows):
    """Each token's occurrences, as first seen, and the number of rows that hold it."""
    return Counter(token for row in rows for token in row), Counter(token for row in rows for token in set(row))


def matrix(rows, columns, weighting, sublinear=False):
    holding = Counter(token for row in rows for token in set(row))
    mean_length = sum(map(len, rows)) / len(rows)
    result = []
    for row in rows:
        cells = [float(row.count(token)) for token in columns]
        for at, (token, count) in enumerate(zip(columns, cells, strict=True)):
            if count and sublinear:
                cells[at] = 1 + math.log(count)
            if weighting == "binary":
                cells[at] = min(count, 1)
            elif weighting == "tfidf":
                cells[at] *= 1 + math.log((1 + len(rows)) / (1 + holding[token]))
            elif weighting == "bm25":
                idf = math.log(1 + (len(rows) - holding[token] + 0.5) / (holding[token] + 0.5))
                cells[at] = idf * count / (count + 1.2 * (0.25 + 0.75 * len(row) / mean_length))
        length = {"tfidf": math.hypot(*cells), "freq": sum(cells)}.get(weighting)
        result.append([cell / (length or 1) for cell in cells])
    return result


def padded(rows, length, side, keep):
    cut = [row[:length] if keep == "start" else row[max(len(row) - length, 0) :] for row in rows]
    return [row + [0] * (length - len(row)) if side == "right" else [0] * (length - len(row)) + row for row in cut]


def pair_counts(rows, window):
    counts = Counter()
    for row in rows:
        for at, word in enumerate(row):
            for other in range(max(at - window, 0), min(at + window + 1, len(row))):
                if other != at and word <= row[other]:
                    counts[word, row[other]] += 1 / abs(other - at)
    return counts
