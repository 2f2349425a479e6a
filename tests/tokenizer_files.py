"""Small tokenizer.json files of every family, and the ids that Hugging Face tokenizers gives for them."""

import base64
import itertools
import json
import random
import struct

from lexarray.subwords.characters import BYTE_ALPHABET

LETTERS = "abcst'AB1 .,\n\t한글é\u0301▁中#"
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
LLAMA3 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|"
LLAMA3 += r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
CASED = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lo}\p{M}]*[\p{Ll}\p{Lo}\p{M}]+(?i:'s|'t)?|\p{Lu}+\p{Ll}*|\d{1,3}|\s+(?!\S)|\s+"


def component(kind, **options):
    return {"type": kind, **options}


def replace(content, **pattern):
    return component("Replace", pattern=pattern, content=content)


def split(behavior="Isolated", invert=False, **pattern):
    return component("Split", pattern=pattern, behavior=behavior, invert=invert)


def metaspace(scheme="always", split=True):
    return component("Metaspace", replacement="▁", prepend_scheme=scheme, split=split)


def byte_level(prefix=False, regex=True):
    return component("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=regex)


def bert(lower=True, accents=None):
    return component(
        "BertNormalizer", clean_text=True, handle_chinese_chars=True, strip_accents=accents, lowercase=lower
    )


def character_map(table):
    """A Precompiled normalizer: SentencePiece's double-array trie, with a block of 256 units for each node."""
    units, replacements = [0] * 256, b""

    def fill(node, label, keys):
        nonlocal replacements
        base = len(units)
        units.extend([0] * 256)
        units[node] = (base ^ node) << 10 | (b"" in keys) << 8 | label
        if b"" in keys:
            units[base], replacements = 1 << 31 | len(replacements), replacements + keys[b""].encode() + b"\0"
        for byte in sorted({key[0] for key in keys if key}):
            fill(base ^ byte, byte, {key[1:]: new for key, new in keys.items() if key[:1] == bytes([byte])})

    fill(0, 0, {key.encode(): new for key, new in table.items()})
    packed = struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + replacements
    return component("Precompiled", precompiled_charsmap=base64.b64encode(packed).decode())


CHARACTER_MAP = character_map(
    {"\t": " ", "\xa0": " ", "\r": "", "e\u0301": "é", "A": "a", "™": "tm", "\u200c": " ", "ﬁ": "st"}
)


def random_tokens(seed, letters=LETTERS, count=400):
    rng = random.Random(seed)
    return list(dict.fromkeys([*letters, *("".join(rng.choices(letters, k=rng.randint(2, 4))) for _ in range(count))]))


def word_piece(seed=0):
    tokens = ["[PAD]", "[UNK]", *random_tokens(seed), *("##" + token for token in random_tokens(seed + 1))]
    vocab = {token: i for i, token in enumerate(dict.fromkeys(tokens))}
    return component(
        "WordPiece", vocab=vocab, unk_token="[UNK]", continuing_subword_prefix="##", max_input_chars_per_word=20
    )


def word_level(seed=0):
    return component(
        "WordLevel", vocab={token: i for i, token in enumerate(["<unk>", *random_tokens(seed)])}, unk_token="<unk>"
    )


def unigram(seed=0, byte_fallback=False):
    rng = random.Random(seed)
    tokens = ["<unk>", *(BYTES if byte_fallback else ()), *random_tokens(seed, LETTERS + "▁▁aa", 900)]
    scores = [-rng.random() * 9 for _ in range(5)]  # few distinct scores, so that segmentations tie
    return component(
        "Unigram", vocab=[[token, rng.choice(scores)] for token in tokens], unk_id=0, byte_fallback=byte_fallback
    )


def bpe(seed=0, is_byte_level=False, crosses_spaces=True, **options):
    rng = random.Random(seed)
    prefix, suffix = options.get("continuing_subword_prefix", ""), options.get("end_of_word_suffix", "")
    alphabet = [BYTE_ALPHABET[byte] for byte in LETTERS.encode()] if is_byte_level else list(LETTERS)
    pool = [mark + letter + end for letter in alphabet for mark, end in itertools.product(["", prefix], ["", suffix])]
    byte_tokens = BYTES if options.get("byte_fallback") else []
    tokens = dict.fromkeys(["<unk>", *byte_tokens, *(BYTE_ALPHABET if is_byte_level else ""), *pool])
    merges = []
    for _ in range(1500):
        left, right = rng.choice(pool), rng.choice(pool)
        fits = right.startswith(prefix) and right != prefix and not (suffix and left.endswith(suffix))
        if (
            fits
            and (merged := left + right[len(prefix) :]) not in tokens
            and len(merged) < 8
            and (crosses_spaces or "▁" not in right)
        ):
            tokens[merged] = None
            merges.append([left, right])
            if rng.random() < 0.1:
                pool.append(merged)
    return component("BPE", vocab={token: i for i, token in enumerate(tokens)}, merges=merges, **options)


def spec(model, normalizers=(), pre_tokenizers=(), added=(), **others):
    """A complete tokenizer.json. Each added token is a list of its content and the names of its flags."""
    ids = (
        dict(model["vocab"])
        if isinstance(model["vocab"], dict)
        else {entry[0]: i for i, entry in enumerate(model["vocab"])}
    )
    flags = "single_word", "lstrip", "rstrip", "normalized", "special"
    entries = [
        {"id": ids.setdefault(content, len(ids)), "content": content, **{flag: flag in enabled for flag in flags}}
        for content, *enabled in added
    ]
    return {
        "version": "1.0",
        "added_tokens": sorted(entries, key=lambda entry: entry["id"]),
        "normalizer": component("Sequence", normalizers=list(normalizers)) if normalizers else None,
        "pre_tokenizer": component("Sequence", pretokenizers=list(pre_tokenizers)) if pre_tokenizers else None,
        "model": model,
        **others,
    }


HUB = """
    google-bert/bert-base-uncased google-bert/bert-base-cased google-bert/bert-base-multilingual-cased
    sentence-transformers/all-MiniLM-L6-v2 sentence-transformers/all-mpnet-base-v2 openai-community/gpt2
    FacebookAI/roberta-base FacebookAI/xlm-roberta-base google-t5/t5-small
""".split()


def families():
    bert_spec = spec(
        word_piece(),
        [bert()],
        [component("BertPreTokenizer")],
        [["[PAD]", "special"], ["[UNK]", "special"], ["[CLS]", "special"], ["[SEP]", "special"]],
        decoder=component("WordPiece", prefix="##", cleanup=True),
        truncation={"max_length": 8, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
    )
    start, end = ([token["content"], token["id"]] for token in bert_spec["added_tokens"][2:])
    byte_decoder, metaspace_decoder = byte_level(), component("Metaspace", replacement="▁", prepend_scheme="always")
    llama_decoders = [
        replace(" ", String="▁"),
        component("ByteFallback"),
        component("Fuse"),
        component("Strip", content=" ", start=1, stop=0),
    ]
    return {
        "bert": bert_spec | {"post_processor": component("BertProcessing", cls=start, sep=end)},
        "gpt2": spec(bpe(0, True), [], [byte_level()], [["<|endoftext|>", "special"]], decoder=byte_decoder),
        "llama3": spec(
            bpe(1, True, ignore_merges=True),
            [component("NFC")],
            [split(Regex=LLAMA3), byte_level(regex=False)],
            decoder=byte_decoder,
        ),
        "llama2": spec(
            bpe(2, False, False, byte_fallback=True, fuse_unk=True, unk_token="<unk>"),
            [component("Prepend", prepend="▁"), replace("▁", String=" ")],
            decoder=component("Sequence", decoders=llama_decoders),
        ),
        "xlm": spec(
            unigram(),
            [CHARACTER_MAP],
            [component("WhitespaceSplit"), metaspace()],
            [["<unk>", "special"], ["ab", "special"]],
            decoder=metaspace_decoder,
        ),
        "t5": spec(
            unigram(1),
            [CHARACTER_MAP, replace(" ", Regex=" {2,}")],
            [metaspace()],
            [["<unk>", "special"]],
            decoder=metaspace_decoder,
        ),
    }


def hugging_face(source):
    """Returns a function from texts to the ids of Hugging Face tokenizers. `source` is a spec or a path."""
    import tokenizers

    text = json.dumps(source) if isinstance(source, dict) else source.read_text("utf-8")
    compiled = tokenizers.Tokenizer.from_str(text).compile()

    def ids(texts, **options):
        return [encoding.ids for encoding in compiled.encode_batch(texts, **options)]

    ids.compiled = compiled
    return ids


def differing(texts, ours, theirs):
    return [(text, own, other) for text, own, other in zip(texts, ours, theirs, strict=True) if own != other][:2]


def every_code_point(step=1):
    """Each code point between letters and between spaces, 16 per text. With a step, only the first two planes."""
    chars = [chr(point) for point in range(0, 0x110000 if step == 1 else 0x20000, step) if not 0xD800 <= point < 0xE000]
    return ["".join(f"a{char}b {char} " for char in chars[i : i + 16]) for i in range(0, len(chars), 16)]


def random_unicode(count, seed=0):
    rng = random.Random(seed)
    blocks = [
        (0, 0x80),
        (0x20, 0x21),
        (0x61, 0x7B),
        (0x80, 0x250),
        (0x300, 0x400),
        (0x600, 0x700),
        (0x900, 0xA00),
        (0x1100, 0x1200),
    ]
    blocks += [
        (0x2000, 0x2200),
        (0x3000, 0x3200),
        (0xAC00, 0xAC40),
        (0xFB00, 0x10000),
        (0x1F1E0, 0x1F400),
        (0x200C, 0x200E),
        (0xE000, 0x20000),
    ]
    return ["".join(chr(rng.randrange(*rng.choice(blocks))) for _ in range(rng.randrange(30))) for _ in range(count)]
