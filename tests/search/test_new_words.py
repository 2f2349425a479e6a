"""lx.new_words, and lexarray keywords --new-words."""

import random
import unicodedata

import pandas as pd
import pyarrow as pa
import pytest
from support import ROOT, lexarray

import lexarray as lx
from lexarray.korean import noun_candidates
from lexarray.korean.model import has_final_consonant

NAMES = ["뽀송뷔", "쿠르뎅", "zq벨룽"]


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks import new_words

    return new_words


def uses(noun):
    particles = "이 을 은 과 의 도" if has_final_consonant(noun) else "가 를 는 와 의 도"
    return [f"{noun}{particle} 정말 좋아요" for particle in particles.split()] + [f"역시 {noun}!"]


def reviews(*nouns):
    return [text for noun in (*nouns, "배송", "가격", "영화") for text in uses(noun)]


def words(texts, **options):
    return [word for word, _ in lx.new_words(texts, **options)]


def test_unknown_names_are_proposed_and_dictionary_words_are_not():
    assert sorted(words(reviews(*NAMES))) == sorted(NAMES)


def test_the_best_come_first_and_k_only_truncates():
    texts = reviews(*NAMES) + uses("쿠르뎅") * 5
    found = lx.new_words(texts)
    assert found[0][0] == "쿠르뎅"
    assert [score for _, score in found] == sorted((score for _, score in found), reverse=True)
    assert [lx.new_words(texts, k) for k in (1, 2)] == [found[:1], found[:2]]


@pytest.mark.parametrize("form", ["배우들", "감독님", "보는것", "이영화", "좋은영화", "답답함", "먹기", "있는지"])
def test_grammar_that_takes_particles_is_not_a_word(form):
    assert words(reviews(form) * 3) == []


def test_inflected_verbs_and_words_with_particles_are_not_proposed():
    texts = ["배송이 빨랐어요", "학교에서는 먹었는데", "가격도 괜찮네요", "뽀송뷔도 들어가 들어와", "포기하는 포기하고"]
    assert set(words(texts * 9)) <= {"뽀송뷔"}


def test_a_frequent_verb_is_not_proposed_for_a_few_particles():
    assert words(reviews("있다") + ["있다", "있다가"] * 100) == []


def test_a_name_may_end_like_a_particle():
    assert words(reviews("뽀송뷩이")) == ["뽀송뷩이"]


def test_a_compound_ranks_lower_if_it_is_also_written_with_a_space():
    texts = reviews("고양이샴푸", "강아지샴푸")
    assert words(texts + uses("고양이 샴푸")) == ["강아지샴푸", "고양이샴푸"]
    assert words(texts + uses("강아지 샴푸")) == ["고양이샴푸", "강아지샴푸"]
    assert lx.new_words(texts + ["강아지", "샴푸를"] * 5) == lx.new_words(texts)  # in different texts


def test_spaced_uses_are_counted_across_blocks(monkeypatch):
    texts = reviews("고양이샴푸") + uses("고양이 샴푸")
    expected = lx.new_words(texts)
    monkeypatch.setattr(noun_candidates, "_BLOCK", 3)
    assert lx.new_words(texts) == expected


def test_min_count_includes_the_uses_with_particles():
    assert [words(reviews("뽀송뷔"), min_count=count) for count in (7, 8)] == [["뽀송뷔"], []]


def test_texts_are_normalized_and_laughter_is_not_part_of_a_word():
    texts = reviews(*NAMES)
    changed = [unicodedata.normalize("NFD", text.upper()).replace("!", "ㅋㅋ") for text in texts]
    assert lx.new_words(changed) == lx.new_words(texts)


@pytest.mark.parametrize("kind", [iter, tuple, pd.Series, pa.array])
def test_every_kind_of_texts_gives_the_same_words(kind):
    assert lx.new_words(kind([*reviews(*NAMES), None, ""])) == lx.new_words(reviews(*NAMES))


def test_token_lists_are_words():
    assert words([text.rstrip("!").split() for text in reviews("뽀송뷔")] + [["", "\ud800", "a b"]]) == ["뽀송뷔"]


@pytest.mark.parametrize("texts", [[], [""], ["only English here"] * 5, ["뷔" * 100_000] * 5, ["😀를 10점을"] * 5])
def test_texts_without_candidates_give_nothing(texts):
    assert lx.new_words(texts) == []


def test_the_result_is_accepted_as_user_words_which_then_count_as_known():
    found = lx.new_words(texts := reviews(*NAMES))
    korean = lx.Korean(engine="native", user_words=found)
    assert korean == lx.Korean(engine="native", user_words=dict(found))
    assert korean == lx.Korean(engine="native", user_words=[word for word, _ in found])
    assert lx.Analyzer(korean)("ZQ벨룽을") == ["zq벨룽", "을"]
    assert lx.new_words(texts, korean=korean) == []
    assert words(texts, korean=lx.Korean(engine="native", tags=["VV"], user_words=["ZQ벨룽 뽀송뷔"])) == ["쿠르뎅"]


@pytest.mark.parametrize("options", [{"k": 0}, {"min_count": 1.5}, {"korean": lx.Korean(engine="kiwi")}])
def test_a_bad_option_is_named(options):
    with pytest.raises(lx.LexarrayError, match=f"^{next(iter(options))} must"):
        lx.new_words([], **options)


def test_an_interrupt_while_reading_stops_it():
    def interrupted():
        yield from reviews(*NAMES)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lx.new_words(interrupted())


@pytest.mark.slow
def test_words_that_are_removed_from_the_dictionary_come_back(benchmark):
    nouns = ["냉장고", "스파게티", "아르바이트", "텔레비전"]
    assert words(reviews(*nouns)) == []
    with benchmark.dictionary_without(nouns):
        assert sorted(words(reviews(*nouns))) == nouns


@pytest.mark.slow
def test_most_hidden_nouns_of_real_reviews_are_found_whatever_the_threads(data, benchmark):
    texts, rng = list(lx.read(data / "nsmc-test.jsonl.gz")), random.Random(2)
    nouns = benchmark.sample_nouns(texts, rng)
    with benchmark.dictionary_without(set(nouns)):
        assert len(set(words(texts, k=300)) & set(nouns)) >= 0.6 * len(nouns)
    changed, names = benchmark.with_made_up_names(texts, nouns, rng)
    found = lx.new_words(changed, 300, threads=1)
    assert len(dict(found).keys() & names) >= 0.6 * len(names)
    assert lx.new_words(changed, 300, threads=4) == found


@pytest.mark.slow
def test_the_command_writes_a_list_that_user_words_reads(write, tmp_path):
    texts, listed = write("reviews.txt", "\n".join(reviews(*NAMES))), tmp_path / "words.txt"
    lexarray("keywords", texts, "--new-words", "-k", 2, "-o", listed)
    first = [line.split("\t")[0] for line in listed.read_text("utf-8").splitlines()]
    assert first == words(reviews(*NAMES), k=2)
    rest = lexarray("keywords", texts, "--new-words", "--user-words", listed)
    assert [name for name in NAMES if name in rest] == [name for name in NAMES if name not in first]


@pytest.mark.slow
def test_the_command_refuses_what_it_would_ignore(write, tmp_path):
    command = "keywords", write("reviews.txt", "영화"), "--new-words"
    assert "--stem" in lexarray(*command, "--stem", "english", fails=True)
    assert "words.txt" in lexarray(*command, "-o", tmp_path / "words.xlsx", fails=True)
