"""How far two analysers' tokens agree."""

from collections import Counter
from pathlib import Path

from lexarray.korean.tags import KEYBOARD_JAMO


def agreement(ours: list[list[str]], theirs: list[list[str]]) -> float:
    """F1 over each text's bag of tokens."""
    shared = sum((Counter(one) & Counter(other)).total() for one, other in zip(ours, theirs, strict=True))
    return 2 * shared / (sum(map(len, ours)) + sum(map(len, theirs)))


def klue(path: Path) -> tuple[list[str], list[list[str]]]:
    """The sentences of KLUE's dependency set, and their annotators' morphemes in lower case, without symbols."""
    blocks = [
        [line.split("\t") for line in block.split("\n") if line[:1].isdigit()]
        for block in path.read_text("utf-8").split("\n\n")
    ]
    sentences = [rows for rows in blocks if rows]
    forms = ([form for row in rows for form in row[2].lower().translate(KEYBOARD_JAMO).split()] for rows in sentences)
    return [" ".join(row[1] for row in rows) for rows in sentences], [
        [form for form in some if any(map(str.isalnum, form))] for some in forms
    ]
