import pickle
import re
import unicodedata

import pytest

import lexarray as lx
from lexarray.files.formats import kakaotalk

pytestmark = pytest.mark.filterwarnings("ignore:.*of notices")

ROWS = [
    ["2024-01-05 00:05", "민아", "안녕, 친구 : 반가워"],
    ["2024-01-05 12:30", "Jo, [2]", '첫 줄\n\n"둘째" 줄'],
    ["2024-01-06 15:12", "민아", ""],
    ["2024-01-06 15:12", "[1]", "끝"],
]
KOREAN, ENGLISH = ("오전 12:05", "오후 12:30", "오후 3:12"), ("12:05 AM", "12:30\u202fPM", "3:12 pm")
CLOCK_24 = "00:05", "12:30", "15:12"
TITLE = "모임 님과 카카오톡 대화\n저장한 날짜 : 2024-01-07 10:00:00\n\n"
ENGLISH_TITLE = "KakaoTalk Chats with Mina\nDate Saved : Jan 7, 2024 at 10:00\n\n\n"
DASHES = "-" * 15


def export(title, day, message, notice, times):
    """ROWS in one layout, with a notice between two messages."""
    times = [*times, times[-1]]
    one, two, three, four = (
        message.format(day=time[9], time=shown, sender=sender, text=text)
        for (time, sender, text), shown in zip(ROWS, times, strict=True)
    )
    days = [day.format(day=number, time=times[0]) for number in (5, 6)]
    return title + "\n".join([days[0], one, notice.format(time=times[0]), two, days[1], three, four, ""])


def windows(times, title=TITLE, day="2024년 1월 {day}일 금요일", notice="준님이 나갔습니다."):
    return export(title, f"{DASHES} {day} {DASHES}", "[{sender}] [{time}] {text}", notice, times)


def phone(times, title, stamp, day=None, before_notice=","):
    notice = stamp.replace("{day}", "5") + before_notice + " 준님이 들어왔습니다."
    return export(title, "\n" + (day or stamp), stamp + ", {sender} : {text}", notice, times)


IOS_TITLE = "Talk_2024.1.7 10:00-1.txt\n저장한 날짜 : 2024. 1. 7. 오전 10:00\n\n\n"
EXPORTS = {
    "windows": windows(KOREAN),
    "windows-24": windows(CLOCK_24),
    "windows-untitled": windows(KOREAN, ""),
    "windows-english": windows(ENGLISH, ENGLISH_TITLE, "Friday, January {day}, 2024", "Jun left this chatroom."),
    "android": phone(KOREAN, TITLE, "2024년 1월 {day}일 {time}"),
    "android-untitled": phone(CLOCK_24, "", "2024년 1월 {day}일 {time}"),
    "android-english": phone(ENGLISH, ENGLISH_TITLE, "January {day}, 2024, {time}"),
    "ios": phone(KOREAN, IOS_TITLE, "2024. 1. {day}. {time}", "2024년 1월 {day}일 금요일", ":"),
    "ios-24": phone(CLOCK_24, IOS_TITLE, "2024. 1. {day}. {time}", "2024년 1월 {day}일 금요일", ":"),
    "ios-english": phone(ENGLISH, ENGLISH_TITLE, "Jan {day}, 2024 at {time}", "Friday, January {day}, 2024", ":"),
    "ios-british": phone(CLOCK_24, ENGLISH_TITLE, "{day} Jan 2024 {time}", "Friday, {day} January 2024", ":"),
}


def cells(corpus):
    return [list(row.cells.values()) for row in corpus.rows()]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip])
@pytest.mark.parametrize("name", EXPORTS)
def test_each_layout_gives_the_same_messages(write, name, saved):
    corpus = lx.read(path := write("chat.txt", saved(EXPORTS[name])))
    assert cells(corpus) == ROWS
    assert (list(corpus), corpus.labels) == ([row[2] for row in ROWS], None)
    assert corpus.notes == [f"{path}: skipped 1 line(s) of notices, such as who joined or left"]
    assert lx.read(path, label="sender").labels == [row[1] for row in ROWS]


@pytest.mark.parametrize("name", ["windows", "android", "ios"])
def test_decomposed_hangul_and_no_break_spaces_are_recognized(write, name):
    content = unicodedata.normalize("NFD", re.sub(r"(?<=[\d.년월후]) (?=\d)", "\xa0", EXPORTS[name]))
    assert cells(lx.read(write("chat.txt", content))) == ROWS


def test_a_row_has_named_columns_and_the_number_of_its_first_line(write):
    rows = list(lx.read(write("chat.txt.gz", EXPORTS["windows"])).rows())
    assert ([row.number for row in rows], list(rows[0].cells)) == ([5, 7, 11, 12], ["time", "sender", "message"])


def test_exports_that_were_joined_are_read_in_turn(piped):
    assert cells(lx.read(piped("\ufeff".join(EXPORTS[name] for name in ("ios", "windows", "android"))))) == ROWS * 3


def test_messages_cross_the_blocks_of_a_large_file(write):
    text = "\n".join(["줄"] * 40)
    content = TITLE + f"2024년 1월 5일 15:12, 민아 : {text}\n" * 1500
    assert list(lx.read(write("chat.txt", content))) == [text] * 1500


@pytest.mark.parametrize(
    "line",
    [
        "2024년 2월 1일 오후 3:00",
        "2024년 1월 5일 금요일",
        "[준] [오후 1:00] 복사",
        "2024. 1. 1. 13:00, 준 : 복사",
        "2024년 13월 5일 15:12, 준 : 글",
        "사장님이 들어왔습니다.",
    ],
)
def test_a_date_or_a_pasted_line_stays_in_its_message(write, line):
    start = "2024년 1월 5일 15:12, 민아 : "
    assert list(lx.read(write("chat.txt", f"{TITLE}{start}공지\n{line}\n{start}끝\n"))) == [f"공지\n{line}", "끝"]


def test_a_notice_of_several_lines_is_skipped(write):
    content = EXPORTS["android"].replace("들어왔습니다.", "들어왔습니다.\n이용 안내")
    assert cells(corpus := lx.read(write("chat.txt", content))) == ROWS
    assert "2 line(s)" in corpus.notes[0]


def test_a_chat_without_messages_has_no_rows(write):
    assert list(lx.read(write("chat.txt", TITLE))) == []


@pytest.mark.parametrize(
    "lines",
    [
        ["[main] [15:12] started", "[main] [15:13] stopped"],
        ["2024. 1. 5. 15:12, INFO : started", "at main", "2024. 1. 5. 15:13, INFO : stopped", "at exit"],
        ["친구와 나눈 카카오톡 대화", "재미있었다"],
        ["일기", "저장한 날짜 : 2024-01-07", "비가 왔다"],
        ["2024년 1월 5일 금요일", "비가 왔다", "[민아] [오후 3:12] 안녕"],
        [f"{DASHES} 2024년 1월 5일 금요일 {DASHES}", "비가 왔다"],
        ["예를 들면", "다음과 같다", *EXPORTS["windows"].splitlines()[:4]],
    ],
)
def test_other_text_files_stay_lines(write, lines):
    assert list(lx.read(write("a.txt", "\n".join(lines)))) == lines


def test_the_format_can_be_named(write):
    assert cells(lx.read(write("a.txt", "[민아] [오후 3:12] 안녕"), format="kakaotalk")) == [["15:12", "민아", "안녕"]]
    assert list(lx.read(write("a.txt", EXPORTS["ios"]), format="lines")) == EXPORTS["ios"].splitlines()


def test_text_above_the_first_message_is_a_bad_row(write):
    path = write("chat.txt", windows(KOREAN, TITLE + "메모\n"))
    with pytest.raises(lx.ReadError, match=r"line 4: '메모' is not part of .* --input-format lines"):
        list(lx.read(path))
    with pytest.warns(UserWarning, match="1 bad row"):
        assert cells(lx.read(path, bad_rows="skip")) == ROWS


def test_wrong_options_and_endless_messages_are_refused(write, monkeypatch):
    path = write("chat.txt", EXPORTS["windows"] + "줄\n" * 100)
    with pytest.raises(lx.ReadError, match="no use for --delimiter"):
        lx.read(path, format="kakaotalk", delimiter=",")
    with pytest.raises(lx.ReadError, match=r"no column is named 'name'.*\n.*'time' \| 'sender' \| 'message'"):
        lx.read(path, label="name")
    monkeypatch.setattr(kakaotalk, "MAX_LINE", 100)
    with pytest.raises(lx.ReadError, match="line 12: this message is longer than the limit"):
        list(lx.read(path))


def test_the_export_of_macos_is_a_table(write):
    corpus = lx.read(
        write("chat.csv", '\ufeffDate,User,Message\n2024-01-05 15:12:00,"민아","안녕\n친구"\n'), label="user"
    )
    assert (list(corpus), corpus.labels) == (["안녕\n친구"], ["민아"])


def test_a_pickle_keeps_the_format_that_its_release_detected(write):
    corpus = lx.read(write("chat.txt", EXPORTS["windows"]))
    assert cells(pickle.loads(pickle.dumps(corpus))) == ROWS
    state = corpus._state()
    del state.settings["options"]["detects_kakaotalk"]
    corpus._restore(state)
    assert list(corpus) == EXPORTS["windows"].splitlines()
