"""The core's reader of one JSON field must give the texts, notes and errors of Python's parser."""

import gzip
import json
import random

import pytest
from fuzz_targets import read_both_ways

import lexarray as lx
from lexarray.files.corpus import reader_of
from lexarray.files.formats import json_parser
from lexarray.words.arrow_column import ArrowColumn

HEAD = b'{"text": "plain"}\n' * 101  # more lines than detection reads
ORDINARY = [
    rb'{"text":"a\"b\\c\/\b\f\n\r\t \u00e9\uD55C\ud83d\ude00\u0000"}',
    '{"text": "한글, é and 😀 among more than eight bytes\t\x85\u2028"}'.encode(),
    b' \t{ "id" : -0.5e+3 , "text" : "" } \r',
    b'{"meta": {"text": "inner", "a": [1, [], {}, true, false, null, NaN, "}"]}, "text": "outer"}',
    b'{"text": "first", "text": "last", "Text": "other"}',
    rb'{"te\u0078t": "escaped key"}',
    b'{"text": null}',
    b"  \r",
]
UNUSUAL = [
    *(b'{"text": %s}' % value for value in (b"1e5", b"true", b"[]", b"{}", b"NaN", b"nul", b'"a" "b"', b'"open')),
    *(b'{"text": "%s"}' % text for text in (rb"\ud800", rb"\ud800\u0041", rb"\udc00", rb"\x41", rb"\u12g4", b"\\")),
    *(b'{"text": "%s"}' % text for text in (b"\xff", b"\xc0\xa2", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82")),
    *(b'{"text": "a", "n": %s}' % n for n in (b"01", b"1.", b"-", b"1e", b"-null", b"+1", b"-Infinity", b"9" * 5000)),
    *(b'{"text": "a", "n": %s}' % n for n in (b"[1,]", b"[1}", b'{"a"}', b'"\xff"', b"[" * 5000 + b"]" * 5000)),
    *(b'{"text": "a",}', b'{"text": "a"} x', b'{"TEXT": "a"}', b"{}", b'"a"', b'{"text": "a"', b"\x0c"),
    b'\xef\xbb\xbf{"text": "a"}',
]


def test_the_core_reads_ordinary_records(write):
    path = write("a.jsonl", HEAD + b"\n".join(ORDINARY))
    (column,) = reader_of(lx.read(path)).text_batches()
    assert isinstance(column, ArrowColumn)
    assert list(column)[101:] == [json.loads(line, strict=False)["text"] or "" for line in ORDINARY[:-1]]


@pytest.mark.parametrize("bad_rows", ["error", "skip"])
def test_unusual_lines_give_the_results_of_pythons_parser(write, bad_rows):
    for line in UNUSUAL:
        fast, slow = read_both_ways(write("a.jsonl", HEAD + line + b"\n" + HEAD), bad_rows=bad_rows)
        assert fast == slow, line


def test_lines_are_numbered_across_blocks(write, monkeypatch):
    monkeypatch.setattr(json_parser, "_BLOCK_SIZE", 300)
    monkeypatch.setattr(json_parser, "_SLOW_SIZE", 50)
    lines = random.Random(0).choices(ORDINARY * 10 + UNUSUAL, k=1000)
    fast, slow = read_both_ways(write("a.jsonl.gz", b"\xef\xbb\xbf" + HEAD + b"\n".join(lines)), bad_rows="skip")
    assert fast == slow
    assert len(fast[0]) > 500 < 5 * len(fast[2])


def test_invalid_bytes_far_down_are_named_by_their_line(write):
    corpus = lx.read(write("a.jsonl", HEAD * 1000 + b'{"text": "\xff"}\n'))
    with pytest.raises(lx.ReadError, match=r"line 101001: the bytes here .* are not utf-8"):
        list(corpus)


def test_a_long_line_is_measured_in_characters(write, monkeypatch):
    monkeypatch.setattr(json_parser, "_BLOCK_SIZE", 300)
    monkeypatch.setattr(json_parser, "MAX_LINE", 1000)
    path = write("a.jsonl", HEAD + json.dumps({"text": "한" * 900}, ensure_ascii=False).encode() + b"\n" + HEAD)
    assert list(lx.read(path)) == ["plain"] * 101 + ["한" * 900] + ["plain"] * 101


def test_gzip_members_are_joined_and_damage_is_reported(write):
    packed = gzip.compress(HEAD * 100)
    assert len(list(lx.read(write("joined", packed + packed + bytes(100))))) == 20_200
    for damaged in packed[:-9], packed[:-8] + bytes(8), packed[:10] + b"\7" + packed[11:], packed + b"more":
        with pytest.raises(lx.ReadError, match="gzip data is cut off or damaged"):
            list(lx.read(write("damaged", damaged)))
