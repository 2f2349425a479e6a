"""Tokenizers in the formats and with the settings with which models publish them."""

import itertools
import json
import pickle
import random
import re
import shutil

import fuzz_published
import numpy as np
import published_files as files
import pytest
from published_files import BYTE_PIECES, BYTE_TOKENS, MERGES_TXT, PIECES, VOCAB_TXT, numbered, sentencepiece
from support import SAMPLE, lexarray
from tokenizer_files import character_map, component, differing, families, hugging_face, random_unicode

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.base import hub as hub_files
from lexarray.base.errors import DownloadError
from lexarray.subwords.models import format_score, parse_score

ROBERTA_VOCAB = numbered(["<s>", "<pad>", "</s>", "<unk>", *BYTE_TOKENS, "<|endoftext|>", "<mask>"])
GPT2_FILES = {"vocab.json": numbered([*BYTE_TOKENS, "<|endoftext|>"]), "merges.txt": MERGES_TXT}
ROBERTA_FILES = GPT2_FILES | {"vocab.json": ROBERTA_VOCAB}
BERT_FILES = {"vocab.txt": VOCAB_TXT}


@pytest.fixture
def folder(write):
    """Call it with files, and the settings of a tokenizer_config.json, to get a new folder."""
    numbers = itertools.count()

    def folder(contents, **settings):
        name = next(numbers)
        for file, content in (contents | ({"tokenizer_config.json": settings} if settings else {})).items():
            path = write(f"{name}/{file}", json.dumps(content) if isinstance(content, dict) else content)
        return path.parent

    return folder


@pytest.fixture
def read(folder):
    return lambda contents, **settings: lx.read_tokenizer(folder(contents, **settings))


def pieces(encoder, text, pair=None):
    ids = encoder.transform([text], None if pair is None else [pair])
    return " ".join(encoder.vocabulary_.tokens[i] for i in ids[0])


def as_tokenizer_json(encoder):
    return {"tokenizer.json": scheme_of(encoder.analyzer).tokenizer.source}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"tokenizer_class": "BertTokenizerFast"}, "the cafe 中 中"),
        ({"do_lower_case": False}, "[UNK] [UNK] 中 中"),
        ({"do_lower_case": False, "strip_accents": True}, "[UNK] cafe 中 中"),
        ({"do_lower_case": True, "strip_accents": False, "tokenize_chinese_chars": False}, "the [UNK] 中 ##中"),
    ],
)
def test_the_settings_of_bert_apply_to_both_formats(read, folder, settings, expected):
    for contents in BERT_FILES, as_tokenizer_json(read(BERT_FILES)):
        path = folder(contents, **settings)
        for source in path, path / min(contents), path / "tokenizer_config.json":
            assert pieces(lx.read_tokenizer(source), "The café 中中") == f"[CLS] {expected} [SEP]"
        assert pieces(lx.read_tokenizer(folder(contents), config=settings), "The café 中中")[6:-6] == expected


def test_a_file_with_another_name_ignores_the_settings_beside_it(folder):
    path = folder({"words.txt": VOCAB_TXT}, do_lower_case=False) / "words.txt"
    assert pieces(lx.read_tokenizer(path), "The") == "[CLS] the [SEP]"


def test_a_tokenizer_json_keeps_the_steps_that_its_class_lacks(read):
    file = json.loads(*as_tokenizer_json(read(BERT_FILES)).values())
    file["normalizer"] = component("Sequence", normalizers=[component("NFKC"), file["normalizer"]])
    encoder = read({"tokenizer.json": file}, tokenizer_class="BertTokenizer", do_lower_case=False)
    assert pieces(encoder, "ｃａｔ The") == "[CLS] cat [UNK] [SEP]"
    generic = read({"tokenizer.json": file}, tokenizer_class="PreTrainedTokenizerFast", do_lower_case=False)
    assert pieces(generic, "The") == "[CLS] the [SEP]"


def test_a_tokenizer_json_without_the_tokens_of_its_class_keeps_its_template(read):
    file = as_tokenizer_json(read(GPT2_FILES, add_eos_token=True))
    encoder = read(file | {"config.json": {"model_type": "roberta"}})
    assert pieces(encoder, "cat") == "cat <|endoftext|>"
    assert "<pad>" not in encoder.vocabulary_


@pytest.mark.parametrize(
    ("more", "text", "expected"), [("", "Café", "cafe"), ("The", "The", "The"), ("한\ncafé", "Café 한", "café 한")]
)
def test_the_case_is_inferred_from_a_bare_vocabulary(read, more, text, expected):
    assert pieces(read({"vocab.txt": VOCAB_TXT + more}), text) == f"[CLS] {expected} [SEP]"


def test_an_unclear_case_is_asked_for(folder):
    path = folder({"vocab.txt": VOCAB_TXT + "\n".join(["The", *map("".join, itertools.permutations("abcde"))])})
    with pytest.raises(lx.ReadError, match="do_lower_case"):
        lx.read_tokenizer(path)
    assert pieces(lx.read_tokenizer(path, config={"do_lower_case": False}), "The") == "[CLS] The [SEP]"


def test_blank_and_repeated_lines_keep_the_ids_of_later_tokens(read):
    encoder = read({"vocab.txt": VOCAB_TXT + "\n\u2028\nthe\ndog\n"})
    assert encoder.encode("the dog") == [2, len(files.WORDS) + 2, len(files.WORDS) + 3, 3]


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
@pytest.mark.parametrize("contents", [BERT_FILES, GPT2_FILES], ids=["vocab.txt", "vocab.json"])
def test_files_read_alike_in_other_encodings_line_ends_and_letter_case(read, contents, encoding, line_end):
    contents = contents | {"tokenizer_config.json": {"padding_side": "left"}}
    texts = {name: text if isinstance(text, str) else json.dumps(text, indent=1) for name, text in contents.items()}
    saved = {name.upper(): (text + "\n\n").replace("\n", line_end).encode(encoding) for name, text in texts.items()}
    ours, clean = (read(one).transform(["the cats", ""]).inputs()["input_ids"] for one in (saved, contents))
    assert ours.tolist() == clean.tolist()


@pytest.mark.parametrize(
    ("contents", "settings", "expected", "type_ids"),
    [
        (BERT_FILES, {}, "[CLS] cat [SEP] [UNK] [SEP]", "00011"),
        ({"vocab.txt": "<s>\n<pad>\n</s>\n" + VOCAB_TXT}, {}, "<s> cat </s> </s> [UNK] </s>", "000000"),
        (GPT2_FILES, {}, "cat 12", "01"),
        (
            GPT2_FILES,
            {"add_prefix_space": True, "add_bos_token": True},
            "<|endoftext|> Ġcat <|endoftext|> Ġ 12",
            "00111",
        ),
        (GPT2_FILES, {"tokenizer_class": "Qwen2Tokenizer"}, "cat 1 2", "011"),
        (ROBERTA_FILES, {}, "<s> cat </s> </s> 12 </s>", "000000"),
        (ROBERTA_FILES | {"config.json": {"model_type": "gpt2"}}, {}, "cat 12", "01"),
        ({"spiece.model": sentencepiece()}, {"tokenizer_class": "T5Tokenizer"}, "▁cat </s> ▁ <unk> </s>", "00000"),
        (
            {"a.model": sentencepiece()},
            {"tokenizer_class": "XLMRobertaTokenizer"},
            "<s> ▁cat </s> </s> ▁ <unk> </s>",
            "0" * 7,
        ),
        (
            {"tokenizer.model": sentencepiece(PIECES + BYTE_PIECES, model_type=2)},
            {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True},
            "<s> ▁cat <s> ▁ <0x31> <0x32>",
            "001111",
        ),
    ],
)
def test_each_class_has_its_templates_which_are_saved_and_written(
    read, tmp_path, contents, settings, expected, type_ids
):
    encoder = read(contents, **settings)
    assert pieces(encoder, "cat", "12") == expected
    assert "".join(map(str, encoder.transform(["cat"], ["12"]).type_ids)) == type_ids
    texts = ["The cats,  12 café", *random_unicode(50)]
    ids, pickled = encoder.transform(texts).tolist(), pickle.dumps(encoder)
    encoder.write(tmp_path / "written.json")
    del encoder
    assert pickle.loads(pickled).transform(texts).tolist() == ids == hugging_face(tmp_path / "written.json")(texts)


def test_a_written_file_with_another_end_keeps_the_type_ids(folder, tmp_path):
    encoder = lx.read_tokenizer(folder(ROBERTA_FILES), end="<mask>")
    encoder.write(tmp_path / "written.json")
    for one in encoder, lx.read_tokenizer(tmp_path / "written.json"):
        assert not one.transform(["a"], ["b"]).type_ids.any()


def test_clip_lower_cases_matches_its_padding_and_decodes_spaces(read):
    tokens = [*BYTE_TOKENS[:256], *(f"{char}</w>" for char in BYTE_TOKENS[:256]), "ca", "cat</w>"]
    vocab = numbered([*tokens, "<|startoftext|>", "<|endoftext|>"])
    encoder = read({"vocab.json": vocab, "merges.txt": "c a\nca t</w>"}, pad_token="!")
    assert pieces(encoder, "A \n Cat!") == "<|startoftext|> a</w> cat</w> ! <|endoftext|>"
    assert encoder.decode(encoder.transform(["A Cat"]), reserved=False) == ["a cat"]


def test_the_classes_renumber_and_normalize_sentencepiece_models(read):
    model = {"spiece.model": sentencepiece()}
    assert read(model).encode("cat") == [5]
    assert read(model | {"config.json": {"model_type": "xlm-roberta"}}).encode("cat") == [0, 6, 2]
    assert read(model, tokenizer_class="T5Tokenizer", extra_ids=3).vocabulary_["<extra_id_0>"] == len(PIECES) + 2
    albert = {"spiece.model": sentencepiece([*PIECES, ("[CLS]", 0, files.CONTROL), ("[SEP]", 0, files.CONTROL)])}
    assert pieces(read(albert, tokenizer_class="AlbertTokenizer"), "Cát") == "[CLS] ▁cat [SEP]"
    assert "<unk>" in pieces(read(albert, tokenizer_class="AlbertTokenizer", keep_accents=True), "Cát")


@pytest.mark.parametrize("model_type", [1, 2], ids=["unigram", "bpe"])
@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({}, "  a  cats xy ", "▁a ▁cat s ▁ <unk>"),
        ({}, "  ", ""),
        ({}, "</s>", "▁ < / s >"),
        ({"prefix": False}, " a cat ", "a ▁cat"),
        ({"trims": False}, " a  cat ", "▁ ▁a ▁ ▁cat ▁"),
        ({"charsmap": character_map({"A": "a", "\t": " "})}, "A\t cat", "▁a ▁cat"),
        ({"pieces": PIECES + BYTE_PIECES}, "<0x41>", "▁ < <0x30> <0x78> <0x34> <0x31> >"),
        (
            {"pieces": [*PIECES, ("(A", 0, files.USER_DEFINED)], "charsmap": character_map({"A": "a"})},
            "A(At",
            "▁a (A t",
        ),
    ],
)
def test_a_bare_sentencepiece_model_follows_its_own_rules(write, model_type, options, text, expected):
    encoder = lx.read_tokenizer(write("anything", sentencepiece(model_type=model_type, **options)))
    assert pieces(encoder, text) == expected
    assert encoder.transform(iter([text])).tolist() == [encoder.encode(text)]


def test_scores_keep_every_bit():
    scores = -np.random.default_rng(0).random(5000) * 20
    scores = [*scores.tolist(), *scores.astype(np.float32).tolist(), 0.0, 1.0, -1e9]
    assert [parse_score(format_score(score)) for score in scores] == scores


def merge_by_rank(word, ranks):
    parts = [word] if word in ranks else [bytes([byte]) for byte in word]
    while joined := [(ranks[a + b], at) for at, (a, b) in enumerate(itertools.pairwise(parts)) if a + b in ranks]:
        _, at = min(joined)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return [ranks[part] for part in parts]


@pytest.mark.parametrize(
    ("pattern", "splitting"),
    [*((name, " ?[ab]+") for name in ("r50k_base", "cl100k_base", "o200k_base")), ("^.|[ab]{1,3}+| $",) * 2],
)
def test_a_tiktoken_file_merges_the_lowest_rank_first(write, pattern, splitting):
    rng = random.Random(0)
    tokens = list(dict.fromkeys(bytes(rng.choices(b"aabb ", k=rng.randint(2, 5))) for _ in range(90)))
    ranks = numbered([*(bytes([byte]) for byte in range(256)), *tokens])
    texts = [" ".join("".join(rng.choices("ab", k=rng.randint(1, 12))) for _ in range(3)) for _ in range(200)]
    expected = [
        [i for word in re.findall(splitting, text) for i in merge_by_rank(word.encode(), ranks)] for text in texts
    ]
    encoder = lx.read_tokenizer(write("tokenizer.model", files.tiktoken(tokens)), pattern=pattern)
    assert encoder.transform(texts).tolist() == expected


@pytest.mark.slow
def test_an_encodings_special_tokens_have_their_ids(write):
    tokens = [i.to_bytes(3, "big") for i in range(100_000)]
    encoder = lx.read_tokenizer(write("a.tiktoken", files.tiktoken(tokens)), pattern="cl100k_base", end="<|endoftext|>")
    assert (encoder.encode("a"), encoder.vocabulary_["<|endofprompt|>"]) == ([97, 100257], 100276)


def test_added_tokens_come_from_the_config_or_from_the_older_files(read):
    size = len(files.WORDS)
    decoder = {str(size): {"content": "dog"}, str(size + 1): {"content": "<e1>", "special": True}}
    newer = read(BERT_FILES, added_tokens_decoder=decoder, pad_token="<new>")
    special = {"pad_token": {"content": "<new>"}, "additional_special_tokens": ["<e1>"]}
    older = read(
        BERT_FILES | {"added_tokens.json": {"dog": size, "<e1>": size + 1}, "special_tokens_map.json": special}
    )
    for encoder in newer, older:
        assert encoder.transform(["catDOG", "<e1>"]).pad(6).tolist() == [
            [2, 6, size, 3, size + 2, size + 2],
            [2, 1, 1, 1, 3, size + 2],
        ]


def test_the_padding_and_the_sides_are_the_configs(read):
    settings = {"pad_token": "[SEP]", "padding_side": "left", "truncation_side": "left", "pad_token_type_id": 3}
    inputs = read(as_tokenizer_json(read(BERT_FILES)), **settings).transform(["the cat", ""]).inputs(3)
    assert inputs["input_ids"].tolist() == [[2, 6, 3], [3, 2, 3]]
    assert inputs["token_type_ids"].tolist() == [[0, 0, 0], [3, 0, 0]]
    llama = read({"tokenizer.model": sentencepiece(model_type=2)}, tokenizer_class="LlamaTokenizer")
    assert llama.transform(["a"]).inputs(2)["attention_mask"].tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("settings", "model", "expected"),
    [
        ({}, {"model_type": "bert", "type_vocab_size": 2}, True),
        ({"model_input_names": ["input_ids"]}, {"model_type": "bert"}, False),
        ({"tokenizer_class": "DistilBertTokenizer"}, {}, False),
        ({"tokenizer_class": "BertTokenizer"}, {"model_type": "distilbert"}, False),
        ({"tokenizer_class": "BertTokenizer"}, {"model_type": "roberta", "type_vocab_size": 1}, False),
        ({"tokenizer_class": "PreTrainedTokenizerFast"}, {"model_type": "new", "type_vocab_size": 2}, True),
        ({}, {"model_type": "modernbert"}, False),
    ],
)
def test_inputs_have_type_ids_if_the_model_takes_them(read, settings, model, expected):
    encoder = read({"tokenizer.json": families()["bert"], "config.json": model}, **settings)
    assert ("token_type_ids" in encoder.transform(["a"], ["b"]).inputs()) == expected


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (BERT_FILES, {"config": {"tokenizer_class": "BertJapaneseTokenizer"}}, "not implement BertJapaneseTokenizer"),
        (BERT_FILES, {"config": {"do_lowercase": True}}, "Did you mean 'do_lower_case'"),
        (BERT_FILES, {"config": {"do_lower_case": "false"}}, "do_lower_case of .* cannot be 'false'"),
        (BERT_FILES, {"config": {"padding_side": "top"}}, "padding_side"),
        (BERT_FILES, {"config": {"added_tokens_decoder": {"99": {"content": "x"}}}}, "'x' has the id 99"),
        (BERT_FILES, {"pattern": "gpt2"}, "Leave out pattern"),
        (BERT_FILES | {"tokenizer_config.json": "{"}, {}, r"tokenizer_config\.json, or it is damaged"),
        (BERT_FILES | GPT2_FILES, {}, r"both vocab\.txt and vocab\.json"),
        ({"vocab.txt": "[UNK]\nthe"}, {}, r"lacks its cls_token, '\[CLS\]'"),
        ({"vocab.txt": "한".encode("cp949")}, {}, "not valid UTF-8"),
        ({"vocab.json": ROBERTA_VOCAB}, {}, r"merges\.txt beside it"),
        (GPT2_FILES | {"merges.txt": "a b c"}, {}, "'a b c' is not a pair"),
        (GPT2_FILES | {"vocab.json": numbered(BYTE_TOKENS)}, {}, "tokenizer_class"),
        ({"spiece.model": sentencepiece(), "config.json": {"model_type": "xlnet"}}, {}, "tokenizer of 'xlnet' models"),
        ({"spiece.model": sentencepiece()}, {"config": {"tokenizer_class": "LlamaTokenizer"}}, "on a Unigram model"),
        ({"spiece.model": sentencepiece(model_type=4)}, {}, "model type char"),
        ({"spiece.model": sentencepiece(suffix=True)}, {}, "treat_whitespace_as_suffix"),
        ({"spiece.model": sentencepiece()[:-3]}, {}, "damaged"),
        ({"spiece.model": "version https://git-lfs.github.com/spec/v1\n"}, {}, "git lfs pull"),
        ({"a.tiktoken": files.tiktoken([])}, {}, "pattern='cl100k_base'"),
        ({"a.tiktoken": files.tiktoken([])}, {"pattern": "cl100k"}, "Did you mean 'cl100k_base'"),
        ({"a.tiktoken": files.tiktoken([])[:-20]}, {"pattern": "gpt2"}, "damaged"),
    ],
)
def test_the_error_names_what_is_wrong_or_undecided(folder, contents, options, message):
    with pytest.raises(lx.LexarrayError, match=message):
        lx.read_tokenizer(folder(contents), **options)


@pytest.mark.parametrize("name", fuzz_published.TARGETS)
def test_each_fuzz_target_accepts_its_seeds(name):
    target, seeds = fuzz_published.TARGETS[name]
    assert all(map(target, seeds()))


@pytest.mark.parametrize("cached", [["vocab.txt", "tokenizer_config.json"], ["vocab.txt"], ["tokenizer_config.json"]])
def test_without_a_network_the_cached_files_are_used(folder, monkeypatch, cached):
    path, attempts = folder(BERT_FILES, do_lower_case=False), []

    def from_cache(repository, name):
        return path / name if name in cached else None

    def fetch(repository, name):
        if name not in cached:
            attempts.append(name)
            raise DownloadError(name)
        return path / name

    monkeypatch.setattr(hub_files.Repository, "file", fetch)
    monkeypatch.setattr(hub_files.Repository, "cached_file", from_cache)
    if "vocab.txt" not in cached:
        with pytest.raises(DownloadError):
            lx.read_tokenizer("someone/something")
    elif "tokenizer_config.json" in cached:
        assert pieces(lx.read_tokenizer("someone/something"), "The") == "[CLS] [UNK] [SEP]"
    else:
        with pytest.warns(UserWarning, match="settings are not applied"):
            lx.read_tokenizer("someone/something")
    assert len(attempts) == 1


@pytest.mark.slow
def test_the_commands_take_these_files_and_never_overwrite_them(folder, tmp_path):
    out, path = tmp_path / "ids.npy", folder(GPT2_FILES | {"a.model": sentencepiece()})
    for source in path / "merges.txt", path / "a.model":
        lexarray("vectorize", SAMPLE, "--using", source, "--length", 9, "-o", out)
        assert np.array_equal(np.load(out), lx.read_tokenizer(source).transform(lx.read(SAMPLE)).pad(9))
    assert "also an input" in lexarray("inspect", SAMPLE, "--using", path, "--html", path / "merges.txt", fails=True)
    lx.Encoder().fit(["a"]).save(saved := tmp_path / "saved.model")
    lexarray("vectorize", SAMPLE, "--using", saved, "-o", out)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "vocabulary"),
    [
        ("google-bert/bert-base-cased", ["vocab.txt"]),
        ("FacebookAI/roberta-base", ["vocab.json", "merges.txt"]),
        ("google-t5/t5-small", ["spiece.model"]),
    ],
)
def test_a_models_older_files_give_the_ids_of_its_tokenizer_json(hub, tmp_path, name, vocabulary):
    for file in "config.json", "tokenizer_config.json", *vocabulary:
        shutil.copy(hub(name, file), tmp_path)
    texts = [*lx.read(SAMPLE), *random_unicode(1000)]
    expected = hugging_face(hub(name, "tokenizer.json"))(texts, padding=None, truncation=None)
    assert not differing(texts, lx.read_tokenizer(tmp_path).transform(texts).tolist(), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("albert", "Héllo (you)", "[CLS] ▁hello ( ▁you ) [SEP]"),
        ("clip", "A cat!", "<|startoftext|> a</w> cat</w> ! <|endoftext|>"),
        ("kobart", "좋아요ㅠㅠ</s>", "▁좋아 요 ㅠㅠ ▁< / s >"),
        ("koelectra", "Hi 좋아요", "[CLS] H ##i 좋아요 [SEP]"),
    ],
)
def test_real_tokenizers_are_read_from_their_folders(data, name, text, expected):
    assert pieces(lx.read_tokenizer(data / "tokenizers" / name), text) == expected
