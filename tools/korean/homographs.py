"""Makes examples of verb forms that two stems share, such as 사는 of 사다 and 살다, with the stem known for certain.

Kiwi's labels nearly always give such a form to the more frequent stem. So a verb is taken from where its form has one
stem, together with the word before it, and gets a shared form instead: 하늘을 날아 becomes 하늘을 나는.
"""

import random
import re
from collections import Counter, defaultdict

import numpy as np

from tools.korean.examples import segmented
from tools.korean.label import Labelled, kiwi

_D, _L, _S = 7, 8, 19  # the numbers of the final consonants ㄷ, ㄹ and ㅅ, which an ending can change or remove
_MIN_STEM_COUNT = 30
_REUSE, _MAX_EXAMPLES = 12, 800  # of each occurrence, and of each form of a stem
# Each ending's form after a consonant, its form after a vowel or ㄹ, and its tag.
_ENDINGS = [
    tuple(ending.split())
    for ending in (
        "는 는 ETM,은 ㄴ ETM,을 ㄹ ETM,어 어 EC,어서 어서 EC,어요 어요 EF,는데 는데 EC,"
        "으면 면 EC,으니 니 EC,네요 네요 EF,습니다 ㅂ니다 EF,는다 ㄴ다 EF"
    ).split(",")
]
_VERB_WORD = re.compile(r"([가-힣]+)\W*\t\S+ (\S+) (V[VA]\S*)(?: >\S)?(?:\s(?:\S+ )?(\S+) (E[A-Z]+))?")
Stem = tuple[str, str]  # a form and a tag


def reinflected(corpora: list[Labelled]) -> Labelled:
    """Each text has the word before a verb, the verb in a shared form, and a word that followed the same ending."""
    ending_ids = {(form, tag): i for i, (*forms, tag) in enumerate(_ENDINGS) for form in forms}
    uses: defaultdict[Stem, list[tuple[str, str]]] = defaultdict(list)  # the word before, and the verb as written
    followers: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    for lines, tokens in corpora:
        verbs = [_VERB_WORD.match(line) for line in lines]
        positions = np.flatnonzero(np.array([verb is not None for verb in verbs])[tokens])
        for before, own, after in zip(*(tokens[positions + shift].tolist() for shift in (-1, 0, 1)), strict=True):
            word, form, tag, *ending = verbs[own].groups()
            uses[form, tag].append((lines[before], word))
            if (ending_id := ending_ids.get(tuple(ending))) is not None:
                followers[tag[:2], ending_id].append(lines[after])
    totals = Counter(tag[:2] for (_, tag), own in uses.items() for _ in own)
    forms = {
        (stem, i): _line(stem, ending)
        for stem, own in uses.items()
        for i, ending in enumerate(_ENDINGS)
        if len(own) >= _MIN_STEM_COUNT and not (stem[1].startswith("VA") and ending[0].startswith("는"))
    }
    stems_of: defaultdict[str, set[str]] = defaultdict(set)
    for ((form, _), _), line in forms.items():
        stems_of[line.partition("\t")[0]].add(form)
    shared = {word for word, stems in stems_of.items() if len(stems) > 1 and any(map(_can_change, stems))}

    rng, numbers, tokens = random.Random(0), {"": 0}, []
    for (stem, i), line in forms.items():
        if line.partition("\t")[0] in shared and "\t" in line:
            certain = [before for before, word in uses[stem] if word not in shared and "가" <= before[:1] <= "힣"]
            after = followers[stem[1][:2], i]
            for _ in range(min(_REUSE * len(certain) * len(after) // totals[stem[1][:2]], _MAX_EXAMPLES)):
                text = rng.choice(certain), line, rng.choice(after), ""
                tokens += [numbers.setdefault(word, len(numbers)) for word in text]
    return Labelled(list(numbers), np.array(tokens, np.int32))


def _final(form: str) -> int:
    return (ord(form[-1]) - ord("가")) % 28


def _can_change(form: str) -> bool:
    return _final(form) in (_D, _L, _S)


def _line(stem: Stem, ending: tuple[str, ...]) -> str:
    """The inflected word and its segments. It has none where Kiwi would put the boundary elsewhere."""
    (form, tag), (after_consonant, after_vowel, ending_tag) = stem, ending
    own = after_vowel if _final(form) in (0, _L) else after_consonant
    word = kiwi().join([stem, (own, ending_tag)])
    if form.endswith(("르", "하")) or (tag.endswith("-I") and not _can_change(form)):
        return word
    start = len(form) - (len(word) - len(form) < len(own))
    line = f"{word}\t{form} {tag} 0 {len(form)}\t{own} {ending_tag} {start} {len(word)}"
    return segmented(Labelled([line], np.zeros(0, np.int32))).lines[0]
