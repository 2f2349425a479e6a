"""A file that can be read in two ways raises an error, and one that only seems ambiguous does not."""

import pytest
from tables import workbook

import lexarray as lx

pytestmark = pytest.mark.filterwarnings("ignore:.*skipped")
MANY_ROWS = "".join(f"{'ham' if i % 3 else 'spam'},see you at {i}\n" for i in range(30))

# The contents, the options, the option that the error must name, a value for it, and the resulting texts.
AMBIGUOUS = [
    (
        ",utterance,channel\n0,where is it,sms\n1,cancel it,email\n",
        {},
        "text",
        "utterance",
        ["where is it", "cancel it"],
    ),
    (
        "utterance,channel,\nwhere is it,sms,x\ncancel it,email,y\n",
        {},
        "text",
        "utterance",
        ["where is it", "cancel it"],
    ),
    ("review,great phone\nquestion,does it float\n", {}, "text", 1, ["great phone", "does it float"]),
    ("comment,a fine phone\nbug report,it does not float\n", {}, "text", 1, ["a fine phone", "it does not float"]),
    ("review,fast ship\nquestion,when\n", {}, "text", 1, ["fast ship", "when"]),
    ("리뷰,빠름\n질문,언제\n", {}, "text", 1, ["빠름", "언제"]),
    ("review,ok\nbug report,5\nquestion,when\n", {}, "text", 1, ["ok", "5", "when"]),
    ("text,channel\nwarm soup,sms\n", {}, "header", True, ["warm soup"]),
    ("text,label\nreview,spam\n", {}, "header", True, ["review"]),
    ("review\nquestion\nok\n", {}, "header", False, ["review", "question", "ok"]),
    ("1,리뷰,좋아요\n2,질문,뜨나요\n", {}, "text", 2, ["좋아요", "뜨나요"]),
    ("id,text,label\n1,warm soup,a\n", {"text": 1, "label": 2}, "header", True, ["warm soup"]),
    ("n,said,kind\n1,warm soup,a\n", {"text": 1, "label": 2}, "header", True, ["warm soup"]),
    ("v1,v2\nham,warm soup\n", {"text": 1, "label": 0}, "header", True, ["warm soup"]),
    ("Customer message,Kind\nwarm soup,a\n", {"text": 0}, "header", True, ["warm soup"]),
    (
        "Kind,What did they say?\n" + MANY_ROWS,
        {"text": 1, "label": 0},
        "header",
        True,
        [f"see you at {i}" for i in range(30)],
    ),
    ("0,1\nwarm soup,1\n", {"text": 0}, "header", True, ["warm soup"]),
    ("Export,\nham,warm soup\nspam,cold tea\n", {"text": 1}, "skip", 1, ["warm soup", "cold tea"]),
    ("utterance\nso good\n", {}, "header", True, ["so good"]),
    ("label\nso good\n", {"text": 0}, "header", True, ["so good"]),
    ("0\nso good\n", {}, "header", True, ["so good"]),
    ("warm soup;joy\ncold tea;anger\n", {}, "text", 0, ["warm soup", "cold tea"]),
    ("warm soup|1\ncold tea|0\n", {}, "text", 0, ["warm soup", "cold tea"]),
    ("warm soup | 1\ncold tea | 0\n", {}, "text", 0, ["warm soup", "cold tea"]),
    ("warm soup, 1\ncold tea, 0\n", {}, "text", 0, ["warm soup", "cold tea"]),
    ("warm, thick soup;joy\ncold tea;anger\n", {}, "text", 0, ["warm, thick soup", "cold tea"]),
    ("so good;1,5\nso bad;2,5\n", {"text": 0}, "delimiter", ";", ["so good", "so bad"]),
    ("a,b\nc,d\ne,said\nf,g\n", {"text": "said"}, "skip", 2, ["g"]),
    ('ham\tplain\nham\t"opens\nham\tcloses"\n', {"text": 1}, "quotes", False, ["plain", '"opens', 'closes"']),
    ('{"message": "OK", "data": [{"text": "a"}, {"text": "b"}]}', {}, "text", "data.text", ["a", "b"]),
    ('{"message": "OK",\n"data": ["a", "b"]}', {}, "text", "data", ["a", "b"]),
    ('{"message": "OK", "page": {"rows": [{"said": "a"}]}}\n' * 2, {}, "text", "page.rows.said", ["a", "a"]),
]


@pytest.mark.parametrize(("content", "options", "name", "value", "texts"), AMBIGUOUS, ids=range(len(AMBIGUOUS)))
@pytest.mark.parametrize("file_name", ["t.csv", "t.txt", "-"])
def test_an_ambiguous_file_names_the_option_that_decides(write, piped, file_name, content, options, name, value, texts):
    def read(**more):
        return list(lx.read(piped(content) if file_name == "-" else write(file_name, content), **options, **more))

    with pytest.raises(lx.ReadError, match=f"--{name}"):
        read()
    assert read(**{name: value}) == texts


UNAMBIGUOUS = [
    (",0\n0,warm soup\n", {"text": "0"}, ["warm soup"]),
    (",text\n0,text\n1,warm soup\n", {}, ["text", "warm soup"]),
    ("review,great phone\nquestion,does it float\n", {"text": 1, "label": 0}, ["great phone", "does it float"]),
    ("ham,Ok\nham,see you there\n", {"text": 1, "label": 0}, ["Ok", "see you there"]),
    ("id,review,product name\n1,fine,A very long name\n", {}, ["fine"]),
    ("text,author\n很好用的手机,John Smith\n", {}, ["很好用的手机"]),
    ('text\nso good\n"a, b"\n', {}, ["so good", "a, b"]),
    ('text\nso good\nso, so\n"a; b"\n', {}, ["so good", "so, so", "a; b"]),
    ("My export\n\nreview\nso good\n", {}, ["so good"]),
    ('label, text\na, "so, so"\n', {}, ["so, so"]),
    ("Report, May\nlabel;text\na;so, so\n", {}, ["so, so"]),
    ('text\tlabel\n"one\ttwo\nthree"\ta\nfour\tb\n', {}, ["one\ttwo\nthree", "four"]),
    ('id\ttext\n1\t"one\ntwo\tthree"\n2\tfour\n', {}, ["one\ntwo\tthree", "four"]),
    ("label,text\n", {}, []),
    ("text,label\nok,review\nwhen,question\n", {}, ["ok", "when"]),
    ("comment,is_toxic\nso good,0\nbad,1\n", {}, ["so good", "bad"]),
    ("product_name,review\nkettle,so good\n", {}, ["so good"]),
    ("리뷰,평점\n좋아요,5\n", {}, ["좋아요"]),
    ("title,text\nAlbedo,reflected light\n", {}, ["reflected light"]),
]


@pytest.mark.parametrize(("content", "options", "texts"), UNAMBIGUOUS, ids=range(len(UNAMBIGUOUS)))
@pytest.mark.parametrize("file_name", ["t.csv", "t.txt", "-"])
def test_an_unambiguous_file_is_read_under_any_name(write, piped, file_name, content, options, texts):
    assert list(lx.read(piped(content) if file_name == "-" else write(file_name, content), **options)) == texts


@pytest.mark.parametrize(
    "content",
    [
        "Hello\nhow are you\n",
        "great, loved it\nawful, hated it\n",
        "It cost 1,000 won\nor 2,000 won\n",
        "Send a text, message, or call\nor do not\n",
        "좋아요,정말\n",
        "\tindented\n\ttoo\n",
        '"Hi," she said\n"Bye," he said\n',
        "one line,\nof a poem,\n",
        "[laughs] fine\n{sighs}\n",
        "fine\nreview\nso good\n",
    ],
)
def test_prose_is_read_as_lines(piped, content):
    assert list(lx.read(piped(content))) == content.splitlines()


def test_quoted_lines_are_ambiguous(piped):
    with pytest.raises(lx.ReadError, match=r"(?s)--input-format csv.*--input-format lines"):
        lx.read(piped('so good\n"a, b"\n'))


def test_a_longer_table_on_another_sheet_is_ambiguous(write):
    sheets = {"notes": [["field", "comment"], ["said", "the texts"]], "data": [["said", "n"], *[["so good", 1]] * 5]}
    with pytest.raises(lx.ReadError, match="--sheet"):
        lx.read(write("t.xlsx", workbook(**sheets)))
