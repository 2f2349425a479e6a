import copy
import pickle
import pickletools
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import any_text

import lexarray as lx

# In each case, ¦ marks where a sentence ends.
ENGLISH = [
    "It rained.¦ We stayed in!¦ Did you?¦ Yes.",
    "it was fine.¦ the end was not.¦ oh well",
    "Mr. and Mrs. Park met Dr. Lee on Mt. Hood.¦ Prof. Kim did not.",
    "J. R. R. Tolkien wrote it.¦ John F. Kennedy read it.",
    "She left the U.S. in May.¦ He left the U.S.¦ They met the U.S. Navy at 5 p.m. on Monday.",
    "Bring fruit, e.g. Fuji apples, pears, etc. and a knife.¦ Bring cups, plates, etc.¦ We have the rest.",
    "See Fig. 3 and No. 7 (Kim et al. 2020).¦ I said no.¦ Nobody came.",
    "Acme Inc. Chairman Ray paid $3.50 for v2.0.1.¦ It rose 4.5%.¦ 2019 was worse.",
    "He has a Ph.D. in it.¦ It is John's.¦ Mary has none.",
    "Well... maybe... I think so...¦ Nobody knows . . . yet.",
    "Open https://a.org/x.html?q=1.¦ Mail a.b@c.com.¦ Use java.util.List or Node.js.",
    'He said, "Stop."¦ "Why?" she asked.¦ (Nobody knew.)¦ “Go!”¦ They went.',
    "It won (!) Best Picture.¦ Yahoo! is a site.¦ What?!¦ Really???¦ Yes.",
    "It is old.[12]¦ It is big.[1][2]¦ That is all.",
    "So good! 😀😀¦ Buy it. :)¦ Now.",
    "That was the end.¦The next was worse.<br /><br />¦avoid it",
    "it 's good .¦ ( it 's long . )¦ ok .",
    "Steps:¦ 1. Boil water¦ 2. Add tea.¦ 3. Wait.",
]
LINES = [
    "Title¦\n\nfirst paragraph¦\r\n \r\nsecond paragraph",
    "This sentence is\nwrapped twice by\r\nhand.¦\nThis is not.",
    "The committee met on Tuesday and heard a long report from Secretary\nWilson, who asked for more time.",
    "He spoke to Mr.\nBrown about the\nFBI.",
    "Results¦\nSales rose in every region that the company serves.",
    "Buy:¦\n- milk¦\n- free-range eggs¦\n* bread¦\n1. one¦\n2) two¦\na) three¦\n• four",
    "milk¦\neggs¦\nbread",
    "# A heading of some length, which goes on for quite a while¦\nbody text follows here.",
    "Markets fall again as oil prices climb to a record¦\nParliament votes on the new budget for schools",
    "Dear Ann,¦\nThanks for the book.¦\nFrom: Bob¦\nDate: Monday",
    "1. First item.¦\n2. Second item.¦\nII. Third item.",
]
OTHER_SCRIPTS = [
    "今天下雨。¦我们在家！¦你呢？¦他说：“好。”¦然后走了。",
    "「はい。」と彼は言った。¦円周率は３．１４です。",
    "यह घर है।¦ वह बड़ा है।",
    "Это дом.¦ ¿Qué tal?¦ ¡Bien!",
]
KOREAN = [
    "배송이 빨라요¦ 품질도 좋네요 ㅎㅎ¦ 또 살게요",
    "바다 보다 더 넓은 마음",
    "그런 건 필요 없다",
    "문을 열어 보고 손님을 위해 자리를 만들어 놓았다",
    "주요 내용은 중요 문서에 있습니다¦ 확인해 주세요",
    "정말 재밌다¦ 배우들 연기도 좋았다",
    "괜찮다 싶으면 하나 더 살까 하고 왔다 갔다 했어요",
    "좋아요ㅋㅋ¦근데 비싸요...¦ 그래도 삽니다^^¦ 번창하세요",
    "그는 떠났다.¦그녀는 남았다.¦ 그냥... 별로",
    '그는 "배가 고파요 밥 주세요" 라고 말했다.¦ "좋다." 하고 웃었다.',
    "2020. 3. 5. 발표한 자료다.¦ 가. 첫째 항목",
    "최고! ㅋㅋㅋ¦ 또 봐야지",
    unicodedata.normalize("NFD", "배송이 빨라요¦ 품질도 좋네요"),
]


def assert_partition(texts, parts):
    """Each part is its span, and only whitespace lies outside them."""
    assert parts.rows.dtype == np.int64
    assert np.all(np.diff(parts.rows) >= 0)
    for row, text in enumerate(texts):
        own, done = parts[parts.rows == row], 0
        for part, (start, end) in zip(own, own.spans.tolist(), strict=True):
            assert done <= start < end
            assert part == text[start:end] == part.strip()
            assert not text[done:start].strip()
            done = end
        assert not text[done:].strip()


@pytest.mark.parametrize("marked", ENGLISH + LINES + OTHER_SCRIPTS + KOREAN)
@pytest.mark.parametrize("suffix", ["", "\n\n¦é", "\n\n¦一", "\n\n¦😀"], ids=["plain", "latin1", "ucs2", "ucs4"])
def test_sentences_end_at_the_marks(marked, suffix):
    marked += suffix
    assert lx.sentences([marked.replace("¦", "")]) == [part.strip() for part in marked.split("¦")]


PIECES = [
    *".!?…。\"')(]:ㅋ😀-",
    " ",
    " ",
    "\n",
    "\r\n",
    "Mr",
    "The",
    "a",
    "1",
    "2",
    "좋아요",
    "했다",
    "<br>",
    "[1]",
    ". ",
]


@given(st.lists(any_text | st.lists(st.sampled_from(PIECES), max_size=60).map("".join), max_size=8))
def test_sentences_cover_all_but_whitespace(texts):
    assert_partition(texts, lx.sentences(texts))


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit", [".", ". ", '"', '."', "a", " ", "\n", "a\n", "a.", "1. ", "(", "다", "요 ", "ㅋ", "!😀 "]
)
def test_a_megabyte_of_one_pattern_is_covered(unit):
    text = "좋아요" + unit * (1_000_000 // len(unit.encode()))
    assert "".join("".join(lx.sentences([text])).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "column",
    [
        list,
        iter,
        pd.Series,
        pl.Series,
        pa.array,
        lambda rows: np.array(rows, object),
        lambda rows: pa.chunked_array([rows]),
    ],
)
def test_any_column_with_missing_values_is_read(column):
    parts = lx.sentences(column(["Café one. Two.", None, " ", "Three"]))
    assert (list(parts), parts.rows.tolist()) == (["Café one.", "Two.", "Three"], [0, 0, 3])


def test_rows_go_on_across_chunks_and_do_not_depend_on_threads():
    texts = [f"Text {row} is here. " + "x" * 500 for row in range(10_000)]
    one, three = lx.sentences(texts, threads=1), lx.sentences(iter(texts), threads=3)
    assert one == three
    assert one.rows.tolist() == three.rows.tolist() == np.repeat(np.arange(10_000), 2).tolist()


@pytest.mark.parametrize(("texts", "message"), [("Hi.", "Wrap it"), (["a", ["b"]], "row 1"), ([3], "Row 0")])
def test_what_is_not_a_list_of_strings_is_refused(texts, message):
    with pytest.raises(TypeError, match=message):
        lx.sentences(texts)


def test_segments_keep_their_places_when_selected_or_copied():
    parts = lx.sentences(["Hi. Bye.", "Yes."])
    assert repr(parts) == "<Segments: 3 from 2 texts: ['Hi.', 'Bye.', 'Yes.']>"
    assert (parts[-1], parts[np.int64(1)], parts[[]]) == ("Yes.", "Bye.", [])
    copies = pickle.loads(pickle.dumps(parts[1:])), copy.deepcopy(parts[1:])
    for other in parts[1:], parts[[1, 2]], parts[np.array([False, True, True])], *copies:
        assert (other, other.rows.tolist(), other.spans.tolist()) == (["Bye.", "Yes."], [0, 1], [[4, 8], [0, 4]])
    names = [value for _, value, _ in pickletools.genops(pickle.dumps(parts)) if isinstance(value, str)]
    assert [name for name in names if name.startswith("lexarray.")] == []
    assert lx.sentences([]).spans.shape == (0, 2)


def test_segments_are_accepted_as_texts(write):
    parts = lx.sentences(lx.read(write("a.jsonl", '{"text": "Red fox. Blue hen."}\n')))
    assert lx.Analyzer().tokens(parts) == [["red", "fox"], ["blue", "hen"]]
    assert lx.Index().fit(parts).search(["hen"], 1)[0].tolist() == [[1]]
    assert pd.DataFrame({"text": parts, "row": parts.rows})["text"].tolist() == list(parts)
