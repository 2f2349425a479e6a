"""The regular expressions of a tokenizer.json match as in Hugging Face tokenizers, in entire texts and in chunks."""

import json
import random

import pytest
from support import SAMPLING
from tokenizer_files import (
    CASED,
    LLAMA3,
    bpe,
    byte_level,
    differing,
    hugging_face,
    random_unicode,
    replace,
    spec,
    split,
)

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.subwords.characters import BYTE_ALPHABET, tables

BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
ATOMS = [*"aabA  ,1.", r"\n", r"\s", r"\S", r"\w", r"\W", r"\p{L}", r"\p{^Ll}", "[ ,]", "[^a ]", r"[\w&&[^b\d]]", "É"]
ANCHORS = [r"\b", r"\B", "^", "$", r"\A", r"\z", r"\Z"]
REPEATS = ["?", "*", "+", "{2}", "{1,2}", "{2,}", "{,2}"]
_rng = random.Random(0)
TEXTS = ["".join(_rng.choices("aaabbAB1   ,.\n\né²", k=_rng.randrange(11))) for _ in range(150)]

# The last byte of a word has a token of its own, so the ids show every boundary.
_BYTES = [*BYTE_ALPHABET, *(f"{char}</w>" for char in BYTE_ALPHABET)]
BOUNDARY_MODEL = {"type": "BPE", "vocab": {token: i for i, token in enumerate(_BYTES)}, "merges": []}
BOUNDARY_MODEL["end_of_word_suffix"] = "</w>"


def splitting(*splits, normalizers=()):
    return spec(BOUNDARY_MODEL, normalizers, [*splits, byte_level(regex=False)])


@pytest.fixture
def read(write):
    return lambda spec: lx.read_tokenizer(write("tokenizer.json", json.dumps(spec)))


def random_pattern(rng, depth=0):
    def item():
        if rng.random() < 0.1:
            return rng.choice(ANCHORS)
        if depth < 2 and rng.random() < 0.1:
            kind = rng.choice(["=", "!", "<=", "<!"])
            return f"(?{kind}{rng.choice(ATOMS) if '<' in kind else random_pattern(rng, depth + 1)})"
        atom = rng.choice(ATOMS)
        if depth < 2 and rng.random() < 0.25:
            atom = f"({rng.choice(['', '?:', '?>', '?i:', '?-i:'])}{random_pattern(rng, depth + 1)})"
        return atom + (rng.choice(REPEATS) + rng.choice(["", "?", "+"]) if rng.random() < 0.4 else "")

    return "|".join("".join(item() for _ in range(rng.choice([1, 1, 2, 2, 3]))) for _ in range(rng.choice([1, 1, 2])))


def random_spec(rng):
    # Few random patterns match every space and punctuation mark, as one must for texts to be split into chunks.
    pattern = random_pattern(rng) + rng.choice(["", r"|\W", r"|\W++"])
    if rng.random() < 0.2:
        return splitting(split(Regex=LLAMA3), normalizers=[replace(rng.choice(["", " ", "b"]), Regex=pattern)])
    return splitting(split(rng.choice([*BEHAVIORS, "Isolated"]), rng.random() < 0.2, Regex=pattern))


@pytest.mark.slow
def test_random_patterns_give_the_ids_of_tokenizers(read):
    rng, compared, chunked = random.Random(0), 0, 0
    while compared < (150 if SAMPLING > 1 else 750):
        source = random_spec(rng)
        try:
            encoder = read(source)
        except lx.ReadError:  # mostly, the pattern can match the empty text
            continue
        assert not differing(TEXTS, encoder.transform(TEXTS).tolist(), hugging_face(source)(TEXTS)), source
        compared += 1
        chunked += len(model_of(encoder).tokenizer.chunk_ends.before_space) > 0
    assert chunked > compared / 20


@pytest.mark.parametrize(
    "pattern",
    [
        r"[ a]?+ ",  # it never matches a single space
        r"(?> ?) |a",
        r"(?: ?a){1,3}| ",  # only the second repeat crosses a boundary
        r"(?:,?a){2}|\W",
        r"\w+$|\W",
        r"a\b|\W",
        r"^ a|\s",
        r"a.*?b|\W",
        r"\w\Z|\W",
    ],
)
def test_texts_are_not_split_into_chunks_where_the_pattern_would_notice(read, pattern):
    source = splitting(split(Regex=pattern))
    assert not differing(TEXTS, read(source).transform(TEXTS).tolist(), hugging_face(source)(TEXTS))


_ENDINGS = r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
PUBLISHED_STYLES = {
    "r50k": r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s",
    "cl100k": r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+" + _ENDINGS,
    "without Han": r"\p{Han}+|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}&&[^\p{Han}]]+|" + CASED + "|.",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED_STYLES)
def test_possessive_repeats_and_intersections_still_allow_chunks(read, name):
    source = spec(bpe(0, True), [], [split(Regex=PUBLISHED_STYLES[name]), byte_level(regex=False)])
    encoder, texts = read(source), [*TEXTS, *random_unicode(1000), "It'S 1234567 中文ab"]
    assert not differing(texts, encoder.transform(texts).tolist(), hugging_face(source)(texts))
    assert all(map(len, model_of(encoder).tokenizer.chunk_ends))


@pytest.mark.parametrize(
    ("pattern", "syntax", "expected"),
    [
        (r"\d{1,3}+", "oniguruma", "_\na\n_"),
        (r"\d{1,3}+", "fancy_regex", "__\na\n_"),
        (r"\w$", "oniguruma", "123_\n_\n_"),
        (r"\w$", "fancy_regex", "1234\na\n_"),
        (r"^\w", "oniguruma", "_234\n_\n_"),
        (r"^\w", "fancy_regex", "_234\na\n5"),
        (r"\d{3}?", "fancy_regex", "_4\na\n5"),
        (r"(?i)x|(?<name>A)", "oniguruma", "1234\n_\n5"),
    ],
)
def test_the_files_syntax_decides_what_a_pattern_means(read, pattern, syntax, expected):
    model = {
        "type": "BPE",
        "vocab": {char: i for i, char in enumerate(BYTE_ALPHABET)},
        "merges": [],
        "byte_level": True,
    }
    source = spec(model, [replace("_", Regex={"pattern": pattern, "syntax": syntax})], version="2.0")
    assert read(source).encode("1234\na\n5") == hugging_face(source)(["1234\na\n5"])[0] == list(expected.encode())


@pytest.mark.parametrize("chars", ["[sdmtk]", "[^a-z]", r"\p{Lu}", r"[\P{Ll}ß]", r"[\p{Greek}&&[^σ]]", "[Ā-ӿ]", "ǅ"])
def test_ignoring_case_matches_the_characters_that_tokenizers_matches(read, chars):
    text = "".join(map(chr, sorted({*tables()["case pairs"].ravel().tolist(), *range(0x200)})))
    source = splitting(split("Removed", Regex=f"(?i:{chars})"))
    assert read(source).encode(text) == hugging_face(source)([text])[0]


@pytest.mark.parametrize(
    "pattern",
    ["a{2}?", "a(?i)b|c", "(?m)a", "[[:alpha:]]", "[a&&]", "[a&&b", "a+*", "a{,}", r"\b+a", "(?<=a++)b", r"(a)\1"],
)
def test_unknown_or_ambiguous_syntax_is_refused(read, pattern):
    with pytest.raises(lx.ReadError, match="the regular expression"):
        read(splitting(split(Regex=pattern)))


@pytest.mark.parametrize("pattern", ["(?:ab){999999999}", "a{1,999999999}?", "(?:(?:(?:ab){99}){99}){99}", r"\b" * 999])
def test_copies_count_towards_the_limit_on_size(read, pattern):
    with pytest.raises(lx.ReadError, match="of this size"):
        read(splitting(split(Regex=pattern)))


@pytest.mark.parametrize("pattern", ["(?:a+?)+?b", "(?:a+){1,30}b", "(?>(?:a|a)+b)", "a{1,2}+b"])
def test_catastrophic_backtracking_is_stopped(read, pattern):
    with pytest.raises(lx.LexarrayError, match="more than linear time"):
        read(splitting(split(Regex=pattern))).transform(["a" * 80])


@pytest.mark.parametrize("pattern", [r"\s+$", r"\s++$"])
def test_a_long_run_that_does_not_end_its_line_takes_linear_time(read, pattern):
    ids = read(splitting(split("Removed", Regex=pattern))).encode(" " * 100_000 + "1  ")
    assert len(ids) == 100_001
