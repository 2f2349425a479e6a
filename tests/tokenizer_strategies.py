"""Random tokenizer.json pipelines, and texts that exercise them."""

import random

from hypothesis import strategies as st
from support import TRICKY
from tokenizer_files import (
    CASED,
    CHARACTER_MAP,
    LETTERS,
    LLAMA3,
    bert,
    bpe,
    byte_level,
    character_map,
    component,
    metaspace,
    replace,
    spec,
    split,
    unigram,
    word_level,
    word_piece,
)

BEHAVIORS = st.sampled_from(["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"])
PATTERNS = [
    LLAMA3,
    CASED,
    r"\s+",
    r" ?[^\s,]+",
    r"\w+ ",
    r"[,.] ?",
    r"(?<=a) |b(?! )",
    r"(?:ab|a)+c?",
    r"\A.|\S\z",
    r"[^ ]+| ",
]
normalizers = st.sampled_from(
    [
        *map(component, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"]),
        *(bert(lower, accents) for lower, accents in [(True, None), (False, None), (True, False)]),
        *(component("Strip", strip_left=left, strip_right=right) for left, right in [(True, True), (False, True)]),
        component("Prepend", prepend="▁"),
        CHARACTER_MAP,
        character_map({" \u0301": "a", "\u0600": " "}),
        *(
            replace(new, String=old)
            for old, new in [(" ", "▁"), ("''", "."), ("a ", "b"), (".", " "), ("st", ""), ("1", "")]
        ),
        *(
            replace(new, Regex=old)
            for old, new in [(" {2,}", " "), (r"\s+", " "), (r"\s+", "▁"), (r"[\n\t]+", ""), (r"\W", " ")]
        ),
    ]
)
splits = (
    st.sampled_from(
        [
            *map(component, ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"]),
            component("CharDelimiterSplit", delimiter=" "),
        ]
    )
    | st.builds(lambda flag: component("Digits", individual_digits=flag), st.booleans())
    | st.builds(lambda behavior: component("Punctuation", behavior=behavior), BEHAVIORS)
    | st.builds(split, BEHAVIORS, st.booleans(), Regex=st.sampled_from(PATTERNS))
    | st.builds(split, BEHAVIORS, st.booleans(), String=st.sampled_from([" ", "▁", "a ", "."]))
)
byte_splits = st.sampled_from([component("Digits", individual_digits=False), split(Regex="[0-9a-c][0-9a-c]")])
metaspaces = st.sampled_from([[], [], [component("WhitespaceSplit"), metaspace()]]) | st.builds(
    lambda *options: [metaspace(*options)], st.sampled_from(["always", "first", "never"]), st.booleans()
)
MODELS = [
    word_piece(),
    word_level(),
    unigram(),
    unigram(1, True),
    bpe(),
    bpe(1, False, False, unk_token="<unk>", fuse_unk=True),
    bpe(2, byte_fallback=True, continuing_subword_prefix="##"),
    bpe(3, unk_token="<unk>", end_of_word_suffix="</w>", ignore_merges=True),
]
BYTE_MODELS = [bpe(0, True), bpe(1, True, ignore_merges=True), bpe(2, True, end_of_word_suffix="</w>")]
added_tokens = st.lists(
    st.tuples(
        st.sampled_from(["<s>", "  ", "a b", "AB", "1", "한.", " c"]),
        st.sets(st.sampled_from(["single_word", "lstrip", "rstrip", "normalized", "special"])),
    ),
    max_size=3,
    unique_by=lambda token: token[0],
).map(lambda tokens: [[content, *flags] for content, flags in tokens])
specs = st.builds(
    spec,
    st.sampled_from(MODELS),
    st.lists(normalizers, max_size=3),
    st.builds(list.__add__, metaspaces, st.lists(splits, max_size=2)),
    added_tokens,
) | st.builds(
    spec,
    st.sampled_from(BYTE_MODELS),
    st.lists(normalizers, max_size=2),
    st.just([byte_level(True)])
    | st.builds(
        lambda first, regex, last: [*first, byte_level(False, regex), *last],
        st.lists(splits, max_size=2),
        st.booleans(),
        st.lists(byte_splits, max_size=2),
    ),
    added_tokens,
)


def tricky_texts(count, seed=0):
    rng = random.Random(seed)
    unusual = [text for text in TRICKY if not "\ud800" <= text[0] <= "\udfff"] + [
        "<s>",
        "a b",
        "'S",
        "'ſ",
        "\u0600",
        "e\u0301",
        "\r\n",
    ]
    common = [*LETTERS, *"     "]
    return [
        "".join(rng.choice(unusual if rng.random() < 0.2 else common) for _ in range(rng.randrange(25)))
        for _ in range(count)
    ]
