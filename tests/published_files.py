"""Small tokenizers in the formats in which models publish them."""

import base64
import struct

from lexarray.subwords.characters import BYTE_ALPHABET

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] the cat ##s cafe , 中 ##中".split()
VOCAB_TXT = "\n".join(WORDS) + "\n"
MERGES = ["c a", "ca t", "Ġ cat", "1 2"]
BYTE_TOKENS = [*BYTE_ALPHABET, "ca", "cat", "Ġcat", "12"]
MERGES_TXT = "#version: 0.2\n" + "\n".join(MERGES) + "\n"
FIRST_PIECES = [("<unk>", 0, UNKNOWN), ("<s>", 0, CONTROL), ("</s>", 0, CONTROL)]
PIECES = [
    *FIRST_PIECES,
    *((text, -1 - rank, NORMAL) for rank, text in enumerate(["at", "▁c", "▁cat", "▁a", *"▁catse<>/"])),
]
BYTE_PIECES = [(f"<0x{byte:02X}>", 0, BYTE) for byte in range(256)]


def numbered(tokens):
    return {token: i for i, token in enumerate(tokens)}


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(fields):
    """Encodes pairs of a field's number and its value as a protocol buffer."""
    parts = []
    for number, value in fields:
        if isinstance(value, bytes):
            parts += _varint(number << 3 | 2), _varint(len(value)), value
        elif isinstance(value, float):
            parts += _varint(number << 3 | 5), struct.pack("<f", value)
        else:
            parts += _varint(number << 3), _varint(value)
    return b"".join(parts)


def sentencepiece(pieces=PIECES, model_type=1, charsmap=None, prefix=True, trims=True, suffix=False):
    rows = [(1, _message([(1, text.encode()), (2, float(score)), (3, kind)])) for text, score, kind in pieces]
    trainer = [(3, model_type), (4, len(pieces)), (24, suffix), (35, any(kind == BYTE for *_, kind in pieces))]
    rules = base64.b64decode(charsmap["precompiled_charsmap"]) if charsmap else b""
    return _message([*rows, (2, _message(trainer)), (3, _message([(1, b"name"), (2, rules), (3, prefix), (4, trims)]))])


def tiktoken(tokens):
    """The file of all single bytes followed by these tokens."""
    ranked = [*(bytes([byte]) for byte in range(256)), *tokens]
    return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(ranked))
