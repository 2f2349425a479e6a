"""The functions that `make fuzz` calls with arbitrary bytes. Each returns whether lexarray accepted the input.

An input may be rejected with a LexarrayError, or fail with an error of the system. Any other exception is a bug.
"""

import errno
import functools
import itertools
import json
import pickle
import struct
import tempfile
import unicodedata
import warnings
from pathlib import Path
from unittest import mock

import fuzz_published
import numpy as np
import pyarrow as pa
import twin
import twin_search
from tokenizer_files import CHARACTER_MAP, character_map, families
from twin_korean import Twin

import lexarray as lx
from lexarray import _core, keras
from lexarray.base import storage
from lexarray.report.hits import Highlighter

_FOLDER = tempfile.TemporaryDirectory()
_FIXTURES = Path(__file__).with_name("fixtures") / "format1"
_SAMPLE_TEXTS = ["good 차 soups", ""]


def _write_file(content, name="input"):
    path = Path(_FOLDER.name, name)
    path.unlink(missing_ok=True)  # a model may still have the old file memory-mapped
    path.write_bytes(content)
    return path


def _accepted(use, *arguments):
    with warnings.catch_warnings(action="ignore"):
        try:
            use(*arguments)
        except (lx.LexarrayError, MemoryError):
            return False
        except OSError as error:
            if error.errno in (None, errno.EINVAL):  # gzip, zipfile and PyArrow raise these for malformed data
                raise
            return False
    return True


def scanner(data):
    """The first two bytes choose the options, and the rest are texts separated by "|"."""
    first, second = data[:2].ljust(2)
    raw = data[2:]
    options = {
        "unit": ["word", "word", "space", "char"][first & 3],
        "lower": bool(first & 4),
        "symbols": bool(first & 8),
        "remove": [name for bit, name in ((16, "punctuation"), (32, "digits"), (64, "accents")) if first & bit],
        "unify": twin.RULES if second < 200 else (),
        "stop_words": ["a"] if first & 128 else [],
        "ngrams": (1, 1 + second % 3),
    }
    analyzer, sets = lx.Analyzer(**options), _core.instruction_sets()
    _core.use_instruction_set(sets[second // 3 % len(sets)])
    try:
        texts = raw.decode("utf-8", "surrogateescape").split("|")
        expected = [twin.tokens(text, **options) for text in texts]
        assert analyzer.tokens(texts) == expected
        assert lx.Vectorizer(analyzer, weighting="count", buckets=64).transform(texts).sum() == sum(map(len, expected))
        return _accepted(analyzer.tokens, pa.array(raw.split(b"|")).view(pa.string()))
    finally:
        _core.use_instruction_set(sets[0])


_korean_reference = functools.cache(Twin)


def korean(data):
    flags, text = sum(data[:1]), data[1:].decode("utf-8", "surrogateescape")
    user_words = (("시간낭비", "NNG"), ("쩌리", "VV"), ("a가", "NNP")) if flags & 1 else ()
    unit = lx.Korean(lemmas=False, user_words=user_words, engine="native", split_affixes=bool(flags & 2))
    analyzer = lx.Analyzer(unit, lower=False, unify=(), symbols=bool(flags & 4))
    tokens = analyzer(text)
    if len(text) < 100:  # the reference implementation is slow
        expected = _korean_reference(user_words).morphemes(
            unicodedata.normalize("NFC", text), bool(flags & 4), bool(flags & 2)
        )
        assert tokens == [form for form, _ in expected]
    others = analyzer.replace(lower=True, stop_words=tokens[:2], min_length=1 + flags % 3, ngrams=(1, 2))
    others.tokens([text * 41 if flags > 250 else text, tokens], threads=2)
    if flags & 8:
        _accepted(lambda: lx.Korean(user_words=[(word, "VV") for word in text.split()[:2]], engine="native").pos(text))
    return _accepted(analyzer.tokens, pa.array([data[1:]]).view(pa.string()))


def search(data):
    """Lines are the texts, and each is also a query."""
    texts = data.decode(errors="replace").split("\n")[:20]
    index = lx.Index(keep_texts=True).fit(texts[:10]).add(texts[10:])
    highlighter = Highlighter(index.analyzer_, partial_matches=True)
    if len(data) < 200:  # the reference implementation is slow
        twin = twin_search.TwinIndex(index.analyzer_, partial_matches=True)
        twin.texts = texts
        assert [hit[:2] for hit in index.hits(texts[0], 20)] == twin.search(texts[0], 20)
    for text, spans in zip(texts, highlighter.matches(texts, texts[-1]), strict=True):
        assert all(0 <= start < end <= len(text) for start, end in spans)
    index.remove(0).search([*texts, texts[0].split()[:1]], where=np.arange(len(texts)) % 3 < 2)
    lx.keywords(texts, analyzer={"ngrams": (1, 2), "stop_words": texts[:1]})
    return _accepted(lx.Index().fit, pa.array([data]).view(pa.string()))


def duplicates(data):
    """The first two bytes choose the options, and the rest are texts separated by "|"."""
    threshold, n = 0.3 + data[:1].ljust(1)[0] % 8 / 10, 1 + data[1:2].ljust(1)[0] % 8
    texts = data[2:].decode(errors="surrogateescape").split("|")
    joined = [" ".join(words) for words in lx.Analyzer("space").tokens(texts)]
    sets = [{text[start : start + n] for start in range(max(len(text) - n, 0) + 1)} for text in joined]
    for others in None, texts[::2]:
        for own, match in zip(sets, lx.duplicates(texts, others, threshold=min(threshold, 1), ngram=n), strict=True):
            other = own if match < 0 else sets[match * (2 if others else 1)]
            assert len(own & other) >= (threshold - 1e-9) * len(own | other)
    return _accepted(lx.duplicates, pa.array([data]).view(pa.string()))


def model(data):
    """The checksum would reject nearly every input, so this target disables it."""

    def use():
        loaded = lx.load(_write_file(data))
        method = next(name for name in ("transform", "embed", "predict", "search") if hasattr(loaded, name))
        getattr(loaded, method)(_SAMPLE_TEXTS)

    with mock.patch.object(storage, "_checksum", return_value=mock.ANY):
        return _accepted(use)


def vectors(data):
    def use(options):
        lx.read_vectors(_write_file(data), **options).embed(_SAMPLE_TEXTS)

    return sum(_accepted(use, options) for options in ({}, {"limit": 1}, {"only": ["a", "zz"]})) == 3


def tokenizer(data):
    def use():
        loaded = keras.load_tokenizer(_write_file(data))
        loaded.texts_to_sequences(_SAMPLE_TEXTS)
        loaded.fit_on_texts(_SAMPLE_TEXTS)

    return _accepted(use)


_SUBWORD_TEXTS = ["Ab  c's 한글 é\u0301™ 12 <s>\n中 " + "ab" * 30, " a\t b ", ""]


def subwords(data):
    """The input is a tokenizer.json, a NUL byte and a text. Splitting the text into chunks must not change its ids."""
    source, _, text = data.partition(b"\0")
    texts = [*_SUBWORD_TEXTS, text.decode("utf-8", "surrogateescape")[:900]]

    def use():
        encoder = lx.read_tokenizer(_write_file(source), special_in_text=len(text) % 2 == 1)
        expected = list(map(encoder.encode, texts))
        assert encoder.transform(iter(texts)).tolist() == expected
        encoder.decode(expected)

    learned = lx.Encoder(lx.Analyzer("space"), subwords="bpe", max_tokens=290).fit(texts)
    assert learned.transform([text[::-1] for text in texts]).values.min() > 1
    return _accepted(use)


def _subword_seeds():
    """A tokenizer of each family, with so small a vocabulary that mutations often reach the other sections."""
    tokens = ["<unk>", "a", "b", "ab", "##b", "▁", "▁a", "Ġ", "Ġa", "한"]
    vocab = {token: i for i, token in enumerate(tokens)}
    small = {
        "BPE": {"vocab": vocab, "merges": [["a", "b"], "▁ a", ["Ġ", "a"]]},
        "WordPiece": {"vocab": vocab, "unk_token": "<unk>"},
        "Unigram": {"vocab": [[token, -1.5 - i] for i, token in enumerate(tokens)]},
    }
    added = [{"id": 10, "content": "<s>", "special": True, "lstrip": True}, {"id": 11, "content": "  "}]
    post_processor = {"type": "BertProcessing", "cls": ["<s>", 10], "sep": ["<s>", 10]}
    seeds = []
    for family in families().values():
        spec = family | {
            "model": family["model"] | small[family["model"]["type"]],
            "added_tokens": added,
            "post_processor": post_processor,
        }
        source = json.dumps(spec, ensure_ascii=False).replace(
            CHARACTER_MAP["precompiled_charsmap"], character_map({"\t": " "})["precompiled_charsmap"]
        )
        seeds.append(source.encode() + "\0a b ▁한 ab".encode())
    return seeds


def corpus(data):
    name = ["input.csv", "input.tsv", "input.json", "input"][sum(data[:1]) % 4]

    def use(options):
        corpus = lx.read(_write_file(data[1:], name), **options)
        assert all(isinstance(text, str | list) for text in corpus)
        assert [row.text for row in corpus.rows()] == list(corpus)

    option_sets = {}, {"text": 1, "label": 0}, {"text": "text", "label": "label"}, {"bad_rows": "skip"}
    return sum(_accepted(use, options) for options in option_sets) > 0


def read_both_ways(path, **options):
    """The texts, notes and bad rows, or else the error: from a pass for only the texts, and from one for whole rows."""

    def outcome(texts_of):
        try:
            corpus = lx.read(path, **options)
            return texts_of(corpus), corpus.notes, corpus.bad_rows
        except lx.ReadError as error:
            return str(error)

    with warnings.catch_warnings(action="ignore"):
        return outcome(list), outcome(lambda corpus: [row.text for row in corpus.rows()])


def json_field(data):
    """The input follows so many plain records that it has no part in detection."""
    path = _write_file(b'{"text": "a"}\n' * 101 + data, "input.jsonl")
    fast, skipping = read_both_ways(path, bad_rows="skip")
    assert fast == skipping
    fast, slow = read_both_ways(path)
    # Of several bad rows in one block, either reader may report any.
    assert fast == slow or (isinstance(slow, str) and len(skipping[2]) > 1 and fast.startswith(tuple(skipping[2])))
    return not isinstance(fast, str)


def conll(data):
    """The first byte chooses between naming the format and detecting it."""

    def use(options):
        corpus = lx.read(_write_file(data[1:], "input.conll" if sum(data[:1]) % 2 else "input"), **options)
        texts = list(corpus)
        for tokens, tags in zip(texts, corpus.labels or texts, strict=True):
            assert isinstance(tokens, str) or (tokens and len(tokens) == len(tags))

    for options in {"label": 1}, {"header": True}, {"bad_rows": "skip"}, {"delimiter": "|", "label": "upos"}:
        _accepted(use, options)
    return _accepted(use, {})


def _conll_seeds():
    universal = "# text = al\n1-2 al _ _ _ _ _ _ _ _\n1 a a ADP _ _ 0 root _ _\n2 el el DET _ _ 1 det _ _\n\n"
    files = [
        "-DOCSTART- -X- O\n\nMina NNP B-PER\n# # O\n\nleft VBD O\n",
        "\ufefftoken\ttag\r\nMina\tB-PER\r\n \r\nleft\tO",
        universal.replace(" ", "\t"),
        "# global.columns = ID FORM NE\n1\tMina\tB-PER\n2\tleft\tO\n",
    ]
    return [flag + file.encode() for file in files for flag in (b"\0", b"\1")]


def kakaotalk(data):
    """The first byte chooses between naming the format and detecting it."""

    def use(options):
        corpus = lx.read(_write_file(data[1:]), format="kakaotalk" if sum(data[:1]) % 2 else None, **options)
        rows = list(corpus.rows())
        assert [row.text for row in rows] == list(corpus)
        assert all(one.number < following.number for one, following in itertools.pairwise(rows))

    for options in {"label": "sender"}, {"skip": 1}, {"bad_rows": "skip"}:
        _accepted(use, options)
    return _accepted(use, {})


def _kakaotalk_seeds():
    title = "\ufeffa 님과 카카오톡 대화\r\n저장한 날짜 : 2024-01-06 10:00:00\r\n\r\n"
    files = [
        title + "----- 2024년 1월 5일 금요일 -----\n[a] [오후 3:12] b\nc\nd님이 나갔습니다.\n" + title,
        title + "2024년 1월 5일 오후 3:12\n2024년 1월 5일 오후 3:12, a : b\n\n2024년 1월 6일 0:12, c\n",
        "2024년 1월 5일 금요일\n2024. 1. 5. 15:12, a : b\n2024. 1. 5. 15:12: c\n",
        "Date Saved : 6 Jan 2024\nFriday, January 5, 2024\nJan 5, 2024 at 3:12 PM, a : b\n",
    ]
    return [flag + file.encode() for file in files for flag in (b"\0", b"\1")]


def _scanner_seeds():
    # libFuzzer lengthens its inputs slowly, and the vector paths start at 64 bytes.
    texts = ["It's 한글|é\u0301 👩🏽‍💻 Σ 漢 1", "Plain words, and one_of_more_than_15_bytes. " * 3 + "한글 낱말 " * 9]
    return [bytes([first, first]) + text.encode() for first in (4, 12, 127) for text in texts]


def _vector_seeds():
    floats = np.arange(10, dtype=np.float32).tobytes()
    fasttext = struct.pack("<14id3i2q", 793712314, 12, 2, 5, 5, 1, 5, 1, 2, 2, 4, 2, 3, 100, 1e-4, 1, 1, 0, 9, -1)
    fasttext += b"a\0" + bytes(9) + struct.pack("<?2q", False, 5, 2) + floats
    return [b"2 2\na 1 2.5\nb c 3e-1 4\n", b"a 1 2\n", b"2 2\na " + floats[:8] + b"\nb " + floats[8:16], fasttext]


def _tokenizer_seeds():
    fitted = keras.Tokenizer(oov_token="?")
    fitted.fit_on_texts(["a b 차"])
    return [
        fitted.to_json().encode(),
        json.dumps(fitted.to_json()).encode(),
        *(pickle.dumps(fitted, protocol) for protocol in (0, 2, 4)),
    ]


TARGETS = {
    **fuzz_published.TARGETS,
    "scanner": (scanner, _scanner_seeds),
    "korean": (
        korean,
        lambda: [
            bytes([flags])
            + "불친절한 LG전자는 3.5% 시간낭비했다ㅋㅋ www.a.kr👩‍🔬 쩌렸네 빨라요 a@b.kr 02-123-4567 #맛".encode()
            for flags in (0, 5, 7)
        ],
    ),
    "search": (search, lambda: ["WHO's café RTX-4090\nLG전자 약 C++ a_B 😀€ :)\nthe A 3.5 北京 www.a.com".encode()]),
    "duplicates": (duplicates, lambda: ["\5\4The parcel is late|the  parcel is late!|| |배송 😀|배송 😀".encode()]),
    "model": (
        model,
        lambda: [
            path.read_bytes()
            for path in [
                *sorted(_FIXTURES.glob("*.lexarray")),
                _FIXTURES.with_name("format2") / "index.lexarray",
                _FIXTURES.with_name("format3") / "classifier-unlabeled.lexarray",
            ]
            if path.stem[-3:] not in ("gru", "mlp")
        ],
    ),
    "vectors": (vectors, _vector_seeds),
    "tokenizer": (tokenizer, _tokenizer_seeds),
    "subwords": (subwords, _subword_seeds),
    "json_field": (
        json_field,
        lambda: [r'{"a": [-1.5e3, {"b": null}, true], "text": "한 \u00e9\ud83d\ude00\n and plain words"}'.encode()],
    ),
    "conll": (conll, _conll_seeds),
    "kakaotalk": (kakaotalk, _kakaotalk_seeds),
    "corpus": (
        corpus,
        lambda: [b'\0label,text\na,"b ""c"""\n', b'\1a\t"b\n', b'\2[{"text": "a", "label": 1}]', b'\3{"text": 1}\n'],
    ),
}
