"""A plain Python reference for the native Korean engine's kernel, built from the model's arrays."""

import bisect
import functools
import re
from collections import defaultdict

from lexarray.korean import model
from lexarray.korean.tags import AFFIX_JOINS, TAGS

# A letter for each script, in the model's order; "p" stands for the marks inside a number, and "z" for a joiner.
LETTERS = "hldcjosfa"
N_UNKNOWN_ENTRIES = 19  # the dictionary's first entries, which stand for unknown words
ATOM = re.compile(r"h[az]*|l[laz]*|c[caz]*|j[jaz]*|o[oaz]*|d(?:[daz]|p(?=d))*|ff?[az]*|[sp](?:z[sp]|[az])*|[az]+")


class Twin:
    def __init__(self, user_words=()):
        arrays, self.patterns, classes = model.with_user_words(model.VERSION, tuple(user_words))
        self.first_user = len(model.read_model(model.VERSION).arrays["sizes"])
        self.starts, self.kinds = arrays["script_starts"].tolist(), arrays["script_kinds"].tolist()
        self.fields, self.ngrams = arrays["fields"], arrays["ngrams"]
        self.links = arrays["links"].reshape(len(classes), -1)
        self.entries, letters, i = defaultdict(list), "".join(map(chr, arrays["letters"].tolist())), 0
        for entry, size in enumerate(arrays["sizes"].tolist()):
            self.entries[letters[i : i + size]].append(entry)
            i += size

    def weights(self, *letters):
        key = functools.reduce(lambda key, letter: key << 16 | letter, letters, 0)
        slot = (key * 0x9E3779B97F4A7C15 % 2**64 >> 44) * 4
        return self.ngrams[slot : slot + 4].tolist()

    def atoms(self, keys, scripts):
        """Maps the start of each indivisible unit (a syllable, number, foreign word, symbol or URL) to its end."""
        shape = "".join(
            "p" if key in ".,:" else "z" if key == "\u200d" else LETTERS[kind]
            for key, kind in zip(keys, scripts, strict=True)
        )
        found, i = {}, 0
        while i < len(keys):
            if re.match(r"(?s)(https?://|www\.).", keys[i:]):
                found[i], scripts[i] = i + re.match(r"[\0-~]+", keys[i:]).end(), 9
            else:
                found[i] = ATOM.match(shape, i).end()
            i = found[i]
        return found

    def boundary_scores(self, keys, scripts):
        padded = [1, *(ord(key) if kind in (0, 4, 6) else 3 + kind for key, kind in zip(keys, scripts, strict=True)), 2]
        scores = defaultdict(int)
        for size, lead in (1, 2), (2, 1), (3, 1), (4, 0):
            for first in range(size == 1, len(padded) - size + 1 - (size == 1)):
                for position, weight in enumerate(self.weights(*padded[first : first + size]), first - lead):
                    scores[position] += weight
        return scores

    def candidates(self, keys, scripts, atoms, begin):
        """Yields the end, the entry and the letters' score of each lattice edge that starts at `begin`."""
        for end in range(begin + 1, min(len(keys), begin + 255) + 1):
            if end in atoms or end == len(keys):
                yield from ((end, entry, 0) for entry in self.entries.get(keys[begin:end], ()))
        if scripts[begin] != 0:
            yield atoms[begin], 9 + scripts[begin], 0
            return
        i, total = begin, self.weights(ord(keys[begin]), 0, 0)[0]
        while i < len(keys) and scripts[i] == 0 and i - begin < 10:
            _, inside, last, _ = self.weights(ord(keys[i]), 0, 0)
            total, i = total + inside, atoms[i]
            yield i, min(i - begin, 10) - 1, total + last

    def path(self, word):
        """The start, end and entry of each step, and whether it is a symbol."""
        keys = "".join(char.lower() if char.isascii() else min(char, "\uffff") for char in word)
        scripts = [self.kinds[bisect.bisect(self.starts, ord(char)) - 1] for char in word]
        atoms = self.atoms(keys, scripts)
        boundary_scores = self.boundary_scores(keys, scripts)
        candidates = {i: list(self.candidates(keys, scripts, atoms, i)) for i in atoms}
        users = {i: end for i in atoms for end, entry, _ in candidates[i] if entry >= self.first_user}
        best = defaultdict(dict, {0: {0: (0, [])}})

        def best_before(position, left):
            return max(
                ((score + int(self.links[left, right]), steps) for right, (score, steps) in best[position].items()),
                key=lambda pair: pair[0],
            )

        for begin in atoms:
            for end, entry, letter_score in candidates[begin]:
                entry_score, left, right, _ = self.fields[entry].tolist()
                inner = [
                    last - first
                    for first, last in users.items()
                    if begin <= first and last <= end and last - first < end - begin
                ]
                covered = max([1, *inner]) if entry >= N_UNKNOWN_ENTRIES else 1
                if entry >= self.first_user:
                    covered = end - begin
                score, steps = best_before(begin, left)
                score += entry_score + letter_score + (boundary_scores[begin] if begin else 0) + 1000 * (covered - 1)
                if right not in best[end] or score > best[end][right][0]:
                    is_symbol = end == atoms[begin] and scripts[begin] in (6, 7, 8)
                    best[end][right] = score, [*steps, (begin, end, entry, is_symbol)]
        return best_before(len(word), 0)[1]

    def morphemes(self, text, symbols=True, split_affixes=False):
        """Returns each morpheme's stem and tag."""
        found = []
        for word in re.findall(r"[^\s\x00-\x1f\x7f\ud800-\udfff]{1,4096}", text):
            last = None
            for begin, end, entry, is_symbol in self.path(word):
                dropped, parts = self.patterns[self.fields[entry, 3]]
                for i, (form, number) in enumerate(parts):
                    form, tag = (form if i else word[begin : max(end - dropped, begin)] + form), TAGS[number]
                    if (last, tag) in AFFIX_JOINS and not split_affixes:
                        form, tag = found.pop()[0] + form, AFFIX_JOINS[last, tag]
                    found.append((form, tag, is_symbol))
                    last = tag
        return [(form, tag) for form, tag, is_symbol in found if symbols or not is_symbol]
