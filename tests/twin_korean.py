"""A plain Python twin of the native Korean engine's kernel, from the model's arrays."""

import bisect
import functools
import re
from collections import defaultdict

from lexarray.korean import model
from lexarray.korean.tags import AFFIX_JOINS, TAGS

# A letter for each script, in the model's order; "p" stands for the marks inside a number, and "z" for a joiner.
LETTERS = "hldcjosfa"
ATOM = re.compile(r"h[az]*|l[laz]*|c[caz]*|j[jaz]*|o[oaz]*|d(?:[daz]|p(?=d))*|ff?[az]*|[sp](?:z[sp]|[az])*|[az]+")


class Twin:
    def __init__(self, user_words=()):
        arrays, self.patterns, classes = model.with_user_words(model.VERSION, tuple(user_words))
        self.first_user = len(model.read_model(model.VERSION).arrays["sizes"])
        self.starts, self.kinds = arrays["script_starts"].tolist(), arrays["script_kinds"].tolist()
        self.fields, self.ngrams = arrays["fields"], arrays["ngrams"]
        self.links = arrays["links"].reshape(len(classes), -1)
        self.entries, letters, at = defaultdict(list), "".join(map(chr, arrays["letters"].tolist())), 0
        for entry, size in enumerate(arrays["sizes"].tolist()):
            self.entries[letters[at : at + size]].append(entry)
            at += size

    def weights(self, *letters):
        key = functools.reduce(lambda key, letter: key << 16 | letter, letters, 0)
        slot = (key * 0x9E3779B97F4A7C15 % 2**64 >> 44) * 4
        return self.ngrams[slot : slot + 4].tolist()

    def atoms(self, keys, scripts):
        """For each start, the end and the script."""
        shape = "".join(
            "p" if key in ".,:" else "z" if key == "\u200d" else LETTERS[kind]
            for key, kind in zip(keys, scripts, strict=True)
        )
        found, at = {}, 0
        while at < len(keys):
            if re.match(r"(?s)(https?://|www\.).", keys[at:]):
                found[at], scripts[at] = at + re.match(r"[\0-~]+", keys[at:]).end(), 9
            else:
                found[at] = ATOM.match(shape, at).end()
            at = found[at]
        return found

    def cut_scores(self, keys, scripts):
        padded = [1, *(ord(key) if kind in (0, 4, 6) else 3 + kind for key, kind in zip(keys, scripts, strict=True)), 2]
        scores = defaultdict(int)
        for size, lead in (1, 2), (2, 1), (3, 1), (4, 0):
            for first in range(size == 1, len(padded) - size + 1 - (size == 1)):
                for place, weight in enumerate(self.weights(*padded[first : first + size]), first - lead):
                    scores[place] += weight
        return scores

    def candidates(self, keys, scripts, atoms, begin):
        """The end, the entry, and what its letters add."""
        for end in range(begin + 1, min(len(keys), begin + 255) + 1):
            if end in atoms or end == len(keys):
                yield from ((end, entry, 0) for entry in self.entries.get(keys[begin:end], ()))
        if scripts[begin] != 0:
            yield atoms[begin], 9 + scripts[begin], 0
            return
        at, total = begin, self.weights(ord(keys[begin]), 0, 0)[0]
        while at < len(keys) and scripts[at] == 0 and at - begin < 10:
            _, inside, last, _ = self.weights(ord(keys[at]), 0, 0)
            total, at = total + inside, atoms[at]
            yield at, min(at - begin, 10) - 1, total + last

    def path(self, word):
        """The start, end and entry of each step, and whether it is a symbol."""
        keys = "".join(char.lower() if char.isascii() else min(char, "\uffff") for char in word)
        scripts = [self.kinds[bisect.bisect(self.starts, ord(char)) - 1] for char in word]
        atoms = self.atoms(keys, scripts)
        cuts, offers = (
            self.cut_scores(keys, scripts),
            {at: list(self.candidates(keys, scripts, atoms, at)) for at in atoms},
        )
        users = {at: end for at in atoms for end, entry, _ in offers[at] if entry >= self.first_user}
        best = defaultdict(dict, {0: {0: (0, [])}})

        def before(place, left):
            return max(
                ((score + int(self.links[left, right]), steps) for right, (score, steps) in best[place].items()),
                key=lambda pair: pair[0],
            )

        for begin in atoms:
            for end, entry, more in offers[begin]:
                own, left, right, _ = self.fields[entry].tolist()
                inner = [
                    last - first
                    for first, last in users.items()
                    if begin <= first and last <= end and last - first < end - begin
                ]
                covered = max([1, *inner * (entry >= 19), (end - begin) * (entry >= self.first_user)])
                score, steps = before(begin, left)
                score += own + more + (cuts[begin] if begin else 0) + 1000 * (covered - 1)
                if right not in best[end] or score > best[end][right][0]:
                    best[end][right] = (
                        score,
                        [*steps, (begin, end, entry, end == atoms[begin] and scripts[begin] in (6, 7, 8))],
                    )
        return before(len(word), 0)[1]

    def morphemes(self, text, symbols=True, split_affixes=False):
        """Each one's stem and tag."""
        found = []
        for word in re.findall(r"[^\s\x00-\x1f\x7f\ud800-\udfff]{1,4096}", text):
            last = None
            for begin, end, entry, is_symbol in self.path(word):
                dropped, parts = self.patterns[self.fields[entry, 3]]
                for at, (form, number) in enumerate(parts):
                    form, tag = (form if at else word[begin : max(end - dropped, begin)] + form), TAGS[number]
                    if (last, tag) in AFFIX_JOINS and not split_affixes:
                        form, tag = found.pop()[0] + form, AFFIX_JOINS[last, tag]
                    found.append((form, last := tag, is_symbol))
        return [(form, tag) for form, tag, is_symbol in found if symbols or not is_symbol]
