"""Plain Python twins of the index, and of the core's partial tokens."""

import math
import re
from collections import Counter

import numpy as np
import pytest
import Stemmer

from lexarray.search.partial_scheme import partial_scheme

HANGUL = "\u1100-\u11ff\u3130-\u318f\ua960-\ua97f\uac00-\ud7ff\uffa0-\uffdc"
SYMBOL = "\x04.|[\U0001f000-\U0001ffff]"
ALNUM = f"(?:[a-zA-Z0-9\x03]|[^\0-\x7f{HANGUL}\U0001f000-\U0001ffff])"
POSSESSIVE = f"'[sS](?!{ALNUM})"
NAME = f"{ALNUM}+(?:(?!{POSSESSIVE})(?:[-_./&']|(?<=[0-9]),(?=[0-9])){ALNUM}+)*"
UNIT = re.compile(f"([{HANGUL}])|({SYMBOL})|({NAME})(?:{POSSESSIVE}|([+#]{{2,}}|[+#](?!{ALNUM})))?")
WEIGHTS = {"\x01": 0.4, "\x02": 0.1}


def parts_of(name):
    parts = []
    for run in re.findall(f"[0-9]+|(?:(?![0-9]){ALNUM})+", name):
        parts.append("")
        for at, char in enumerate(run):
            is_upper = re.fullmatch("[A-Z\x03]*", parts[-1])
            if "A" <= char <= "Z" and parts[-1] and (not is_upper or re.match("[a-z]{2}", run[at + 1 :])):
                parts.append("")
            parts[-1] += char
    return [part for part in parts if part.strip("\x03")]


def plain(text):
    return text.replace("\x03", "").encode().lower().decode()


def partial_tokens(text, analyzer, is_query):
    scheme = partial_scheme(analyzer, is_query)
    words, tokens, previous = scheme.clean_tokens([text]), [], None

    def add_unit(unit, is_hangul):
        nonlocal previous
        if previous and (is_hangul or previous[1]):
            tokens.append(previous[0] + unit + "\x01")
        previous = unit, is_hangul

    def add_function_word(word, is_acronym):
        if word not in analyzer.stop_words and len(word) >= analyzer.min_length:
            return False
        count = (10 if is_query else 1) if is_acronym else is_query and len(words) <= 3
        tokens.extend([word + "\x02", *[word.encode().upper().decode() + "\x02"] * count])
        return True

    for number, word in enumerate(words):
        is_mid_sentence = number > 0 and (words[number - 1][-1] > "\x7f" or re.match(ALNUM, words[number - 1][-1]))
        for unit in (units := list(UNIT.finditer(word))):
            hangul, symbol, name, suffix = unit.groups("")
            if hangul:
                add_unit(hangul, True)
                tokens += [hangul + "\x01"] * (not is_query)
            tokens += [symbol[-1]] if symbol else []
            parts = parts_of(name)
            uppers = [re.fullmatch("[A-Z\x03]+", part) for part in parts]
            is_compound = len(parts) > 1 or bool(parts and suffix)
            for part, is_upper in zip(parts, uppers, strict=True):
                add_unit(own := plain(part), False)
                is_acronym = is_upper and (len(own) > 1 or (is_mid_sentence and own != "i"))
                if not add_function_word(own, is_acronym) and (is_compound or unit[0] != word or "\x03" in part):
                    tokens.append(own)
            whole = plain(re.sub(r"[-_/&',]|(?<![0-9])\.|\.(?![0-9])", "", name)) + suffix
            if is_compound and len(whole.encode()) <= 64 and not add_function_word(whole, all(uppers)):
                tokens += [whole] * (1 + is_query)
        tokens += [] if units else [word + "\x02"]
        if is_query and units and all(unit[1] for unit in units):
            syllables = word[units[0].start() : units[-1].end()]
            tokens += [syllables + "\x01"] * (len(units) == 1) + [syllables] * (len(syllables.encode()) <= 6)
    return Stemmer.Stemmer(analyzer.stem).stemWords(tokens) if analyzer.stem else tokens


class TwinIndex:
    """A removed text is None."""

    def __init__(self, analyzer, partial_matches=False):
        self.analyzer, self.partial_matches, self.texts = analyzer, partial_matches, []

    def counts(self, text, is_query=False):
        words = Counter(self.analyzer(text))
        partial = partial_tokens(text, self.analyzer, is_query) if self.partial_matches and text else []
        return words, Counter(token for token in partial if token not in words)

    def search(self, query, k, where=None):
        rows = list(map(self.counts, self.texts))
        n_texts = sum(bool(words) for words, _ in rows)
        mean_length = sum(words.total() for words, _ in rows) / max(n_texts, 1) or 1
        query_words, query_partial = self.counts(query, is_query=True)
        scores = Counter()
        for token, repeats in (query_words + query_partial).items():
            df = min(sum(token in words or token in partial for words, partial in rows), n_texts)
            idf = math.log(1 + (n_texts - df + 0.5) / (df + 0.5))
            for number, (words, partial) in enumerate(rows):
                if (count := words[token] + partial[token]) and (where is None or where[number]):
                    weight = 1 if token in words and token in query_words else WEIGHTS.get(token[-1], 0.5)
                    damping = 1.2 * (0.25 + 0.75 * words.total() / mean_length)
                    scores[number] += repeats * float(np.float32(count / (count + damping) * idf * weight))
        ranked = sorted(scores.items(), key=lambda hit: (-np.float32(hit[1]), hit[0]))
        return [(row, pytest.approx(score, rel=1e-6)) for row, score in ranked[:k]]
