"""A plain Python reference for the native Korean engine's kernel, built from the model's arrays."""

import bisect
import functools
import re
from collections import defaultdict, namedtuple

from lexarray.korean import model
from lexarray.korean.tags import AFFIX_JOINS, TAGS

# A letter for each script, in the model's order; "p" stands for the marks inside a number, and "z" for a joiner.
LETTERS = "hldcjosfa"
N_UNKNOWN_ENTRIES = 19  # the dictionary's first entries, which stand for unknown words
ATOM = re.compile(r"h[az]*|l[laz]*|c[caz]*|j[jaz]*|o[oaz]*|d(?:[daz]|p(?=d))*|ff?[az]*|[sp](?:z[sp]|[az])*|[az]+")

NAME = r"(?:[a-z0-9_]|(?<=[a-z0-9_])[{}](?=[a-z0-9]))+"
# Each kind of address, as a pattern on the characters or, for a hashtag, on their scripts.
ADDRESSES = [
    ("W_URL", re.compile(r"(?s)(?=(https?://|www\.).)[\0-~]+")),
    ("W_HASHTAG", re.compile(r"(?<!l)#(?=[daz_]*[hlcjo])[hldcjoaz_]+")),
    ("W_MENTION", re.compile(r"(?<![a-z0-9])@(?=[a-z])" + NAME.format("."))),
    (
        "W_EMAIL",
        re.compile(rf"(?=[a-z0-9]){NAME.format('-.+')}@(?=(?>{NAME.format('-')})\.[a-z0-9]){NAME.format('-.')}"),
    ),
    ("W_SERIAL", re.compile(r"[0-9]++(?:-[0-9]++){2,}|[0-9]{3,}+-[0-9]{4}(?![0-9])")),
]
MAX_ANALYSES, MAX_AMBIGUOUS_LENGTH = 4, 64
Node = namedtuple("Node", "score right lexeme steps")
Step = namedtuple("Step", "begin end entry is_symbol address")
Signature = namedtuple("Signature", "lexeme left right")


class Twin:
    def __init__(self, user_words=(), version=model.VERSION):
        arrays, self.patterns, classes, limits, has_all = model.with_user_words(version, tuple(user_words))
        self.plain_classes, self.beam, self.margin = limits
        self.first_user, self.pairs = len(model.read_model(version).arrays["sizes"]), arrays["pairs"]
        self.addresses = ADDRESSES if has_all else ADDRESSES[:1]
        self.starts, self.kinds = arrays["script_starts"].tolist(), arrays["script_kinds"].tolist()
        self.fields, self.ngrams = arrays["fields"], arrays["ngrams"]
        self.links = arrays["links"].reshape(len(classes), -1)
        self.entries, letters, i = defaultdict(list), "".join(map(chr, arrays["letters"].tolist())), 0
        self.surfaces = []
        for entry, size in enumerate(arrays["sizes"].tolist()):
            self.surfaces.append(letters[i : i + size])
            self.entries[self.surfaces[-1]].append(entry)
            i += size

    def weights(self, *letters):
        key = functools.reduce(lambda key, letter: key << 16 | letter, letters, 0)
        slot = (key * 0x9E3779B97F4A7C15 % 2**64 >> 44) * 4 % len(self.ngrams)
        return self.ngrams[slot : slot + 4].tolist()

    def pair(self, kind, first, second):
        key = (first + kind * 0x9E3779B9) % 2**32 << 32 | second
        return int(self.pairs[key * 0x9E3779B97F4A7C15 % 2**64 >> 43]) if len(self.pairs) else 0

    def lexeme(self, entry):
        dropped, ((form, tag), *_) = self.patterns[self.fields[entry, 3]]
        surface = self.surfaces[entry]
        values = [*map(ord, surface[: max(len(surface) - dropped, 0)] + form), tag]
        return functools.reduce(lambda state, value: (state ^ value) * 0x01000193 % 2**32, values, 0x811C9DC5)

    def atoms(self, keys, scripts):
        """Maps the start of each indivisible unit (a syllable, number, foreign word, symbol or address) to its end."""
        shape = "".join(
            "p" if key in ".,:" else "z" if key == "\u200d" else key if key in "#_" else LETTERS[kind]
            for key, kind in zip(keys, scripts, strict=True)
        )
        found, addresses, i = {}, {}, 0
        while i < len(keys):
            matches = (
                (tag, pattern.match(shape if tag == "W_HASHTAG" else keys, i)) for tag, pattern in self.addresses
            )
            addresses[i], match = next(((tag, match) for tag, match in matches if match), (None, None))
            if match:
                scripts[i] = 9
            found[i] = (match or ATOM.match(re.sub("[#_]", "s", shape), i)).end()
            i = found[i]
        return found, addresses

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

    def link(self, node, entry):
        """The score of a node before an entry, or the word's end. Unknown Hangul is linked like the shortest."""
        entry = entry and entry * (entry >= 10)
        left, lexeme = (0, 0) if entry is None else (self.fields[entry, 1], self.lexeme(entry))
        return node.score + int(self.links[left, node.right]) + self.pair(0, node.lexeme, lexeme)

    def linkable(self, nodes, entry):
        """A class that is not plain links only to another such."""
        is_plain = entry is None or self.fields[entry, 1] < self.plain_classes
        return [node for node in nodes if (node.right < self.plain_classes) == is_plain]

    def analyses(self, word):
        """Each analysis's loss and steps, best first, and the scripts of the word's characters."""
        keys = "".join(char.lower() if char.isascii() else min(char, "\uffff") for char in word)
        scripts = [self.kinds[bisect.bisect(self.starts, ord(char)) - 1] for char in word]
        atoms, addresses = self.atoms(keys, scripts)
        boundary_scores = self.boundary_scores(keys, scripts)
        candidates = {i: list(self.candidates(keys, scripts, atoms, i)) for i in atoms}
        users = {i: end for i in atoms for end, entry, _ in candidates[i] if entry >= self.first_user}
        best, close = defaultdict(dict, {0: {0: Node(0, 0, 0, [])}}), defaultdict(list)
        for begin in atoms:
            plain = self.linkable(best[begin].values(), None)
            for node in plain:
                if node.score < max(node.score for node in plain) - self.beam:
                    del best[begin][node.right]
            for end, entry, letter_score in candidates[begin]:
                if not (nodes := self.linkable(best[begin].values(), entry)):
                    continue
                entry_score, _, right, _ = self.fields[entry].tolist()
                inner = [
                    last - first
                    for first, last in users.items()
                    if begin <= first and last <= end and last - first < end - begin
                ]
                covered = max([1, *inner]) if entry >= N_UNKNOWN_ENTRIES else 1
                if entry >= self.first_user:
                    covered = end - begin
                before = max(nodes, key=lambda node: self.link(node, entry))
                score = self.link(before, entry) + entry_score + letter_score + 1000 * (covered - 1)
                score += boundary_scores[begin] if begin else 0
                is_plain = right < self.plain_classes
                rivals = (node for node in best[end].values() if (node.right < self.plain_classes) == is_plain)
                if any(score < rival.score - self.beam for rival in rivals):
                    continue
                is_symbol = end == atoms[begin] and scripts[begin] in (6, 7, 8)
                step = Step(begin, end, entry, is_symbol, addresses[begin] if entry == 18 else None)
                node = Node(score, right, self.lexeme(entry), [*before.steps, step])
                if (other := best[end].setdefault(right, node)) is not node:
                    best[end][right], other = (node, other) if score > other.score else (other, node)
                    close[end] += [other] * (best[end][right].score - other.score <= self.margin)
        path = max(self.linkable(best[len(word)].values(), None), key=lambda node: self.link(node, None)).steps
        others = []
        for i in reversed(range(len(path))):
            end, following = path[i].end, path[i + 1].entry if i + 1 < len(path) else None
            top = max(self.link(node, following) for node in self.linkable(best[end].values(), following))
            for node in self.linkable([*best[end].values(), *close[end]], following):
                if (loss := max(top - self.link(node, following), 0)) <= self.margin and node.steps[-1] != path[i]:
                    others.append((loss, node.steps + path[i + 1 :]))
        others.sort(key=lambda analysis: analysis[0])
        return [(0, path), *others][: MAX_ANALYSES if len(word) <= MAX_AMBIGUOUS_LENGTH else 1], scripts

    def signature(self, steps, scripts):
        first = next((step for step in steps if scripts[step.begin] != 6), steps[-1]).entry
        return Signature(self.lexeme(first), int(self.fields[first, 1]), int(self.fields[steps[-1].entry, 2]))

    def context_score(self, steps, scripts, second_before, before, after, second_after):
        own, whole = self.signature(steps, scripts), 0
        for step in steps:
            if scripts[step.begin] != 6:
                whole = ((whole * 0x01000193 ^ self.lexeme(step.entry)) + int(self.fields[step.entry, 2])) % 2**32
        features = [
            (before.right, own.left),
            (before.right, own.lexeme),
            (before.lexeme, own.lexeme),
            (before.lexeme, own.left),
            (before.right, own.right),
            (own.right, after.left),
            (own.right, after.lexeme),
            (own.right, after.right),
            (own.lexeme, after.left),
            (own.lexeme, after.lexeme),
            (own.lexeme, before.right << 16 | after.left),
            (own.left << 16 | own.right, before.right),
            (whole, before.right),
            (whole, after.left),
        ]
        distant = self.pair(3, second_before.lexeme, own.lexeme) + self.pair(10, own.lexeme, second_after.lexeme)
        return distant + sum(self.pair(kind, *feature) for kind, feature in enumerate(features, 1))

    def paths(self, words):
        """The steps of each word. Those with Hangul syllables choose by their neighbors of that kind."""
        found = list(map(self.analyses, words))
        chosen = [analyses[0][1] for analyses, _ in found]
        korean = [i for i, (_, scripts) in enumerate(found) if 0 in scripts and len(self.pairs)]
        signatures = [
            *[Signature(0, 0, 0)] * 2,
            *(self.signature(chosen[i], found[i][1]) for i in korean),
            *[Signature(0, 0, 0)] * 2,
        ]
        for position, i in enumerate(korean):
            (analyses, scripts), around = (
                found[i],
                signatures[position : position + 2] + signatures[position + 3 : position + 5],
            )
            scores = [self.context_score(steps, scripts, *around) - loss for loss, steps in analyses]
            chosen[i] = analyses[scores.index(max(scores))][1]
        return chosen

    def morphemes(self, text, symbols=True, split_affixes=False):
        """Returns each morpheme's stem and tag."""
        found, words = [], re.findall(r"[^\s\x00-\x1f\x7f\ud800-\udfff]{1,4096}", text)
        for word, steps in zip(words, self.paths(words), strict=True):
            last = None
            for begin, end, entry, is_symbol, address in steps:
                dropped, parts = self.patterns[self.fields[entry, 3]]
                for i, (form, number) in enumerate(parts):
                    form, tag = (form if i else word[begin : max(end - dropped, begin)] + form), address or TAGS[number]
                    if (last, tag) in AFFIX_JOINS and not split_affixes:
                        form, tag = found.pop()[0] + form, AFFIX_JOINS[last, tag]
                    found.append((form, tag, is_symbol))
                    last = tag
        return [(form, tag) for form, tag, is_symbol in found if symbols or not is_symbol]
