"""Recognizes the lines of a KakaoTalk export, as Windows, Android and iOS write them in Korean and in English."""

import datetime
import re
from typing import NamedTuple

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DATES = (
    r"(?P<year>\d{4})년 (?P<month>\d\d?)월 (?P<day>\d\d?)일",
    r"(?P<year>\d{4})\. ?(?P<month>\d\d?)\. ?(?P<day>\d\d?)\.?",
    rf"{_MONTH_NAME} (?P<day>\d\d?), (?P<year>\d{{4}})",
    rf"(?P<day>\d\d?) {_MONTH_NAME},? (?P<year>\d{{4}})",
)
_TIME = r"(?:(?P<before>오전|오후|[AP]M) )?(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?: ?(?P<after>[AP]M))?"
_AT_TIME = rf"(?:,| at)? {_TIME}"
_SENDER = r"(?P<sender>.{0,200}?)"


def _compile(pattern: str) -> re.Pattern[str]:
    """A space matches any kind, since phones may put a narrow no-break space before PM."""
    return re.compile(pattern.replace(" ", r"\s"), re.IGNORECASE)


def _for_each_date(before: str, after: str) -> list[re.Pattern[str]]:
    return [_compile(before + date + after) for date in _DATES]


_DAY = r"(?:[a-z]{3,6}day, )?"
_WINDOWS_DAYS = _for_each_date(rf"-{{5,}} {_DAY}", r"(?: .요일)? -{5,}\s*\Z")
_PHONE_DAYS = _for_each_date(_DAY, rf"(?: .요일|{_AT_TIME})?\s*\Z")
# A notice has a time but no sender. Android puts a comma after its time, and iOS a colon.
_PHONE_ENTRIES = _for_each_date("", rf"{_AT_TIME}(?:, {_SENDER} :(?: |\Z)|[,:] )")
_WINDOWS_MESSAGE = _compile(rf"\[{_SENDER}\] \[{_TIME}\](?: |\Z)")
# On Windows, only its wording tells a notice from the next line of a message.
_WINDOWS_NOTICE = re.compile(
    r""".{1,200}님이\ (?:들어왔|나갔|부?방장이\ 되었|부방장에서\ 해제되었)습니다\.(?:\s*\Z|\ ?운영정책)
      | .+님을\ (?:초대했|초대하였|내보냈)습니다\.\s*\Z
      | 방장이\ .+님으로\ 변경되었습니다\.\s*\Z
      | (?:채팅방\ 관리자가\ 메시지를\ 가렸|메시지가\ 삭제되었)습니다\.\s*\Z
      | 운영정책을\ 위반한\ 메시지로 | 불법촬영물등\ 식별\ 및 | 그룹\ 오픈채팅방에서\ 동영상
      | .{1,200}\ (?:joined|left)\ this\ chatroom\.\s*\Z""",
    re.VERBOSE,
)

WINDOWS = -1  # a style; those of phones are indices into _DATES
TITLE = _compile(r"카카오톡 대화\s*\Z|KakaoTalk Chats|\ATalk_.{0,100}\.txt\s*\Z")
DATE_SAVED = _compile(r"(?:저장한 날짜|Date Saved) ?: .{0,30}\d{4}")


class Entry(NamedTuple):
    """A line that starts a message, a notice or, on Windows, a day. Only a message has a sender."""

    style: int
    date: str  # YYYY-MM-DD, or empty for a message on Windows
    time: str = ""  # HH:MM, or empty for a day
    sender: str | None = None
    text: str = ""

    def record(self, text: str) -> list[str | None]:
        return [f"{self.date} {self.time}".strip(), self.sender, text]


def parse_entry(line: str, style: int | None = None) -> Entry | None:
    """Given the file's `style`, a line in another one is no entry: someone has pasted it into a message."""
    if style in (None, WINDOWS):
        if found := _WINDOWS_MESSAGE.match(line):
            return Entry(WINDOWS, "", _time(found), found["sender"], line[found.end() :])
        if date := _first_date(_WINDOWS_DAYS, line):
            return Entry(WINDOWS, date)
    for index, pattern in enumerate(_PHONE_ENTRIES):
        if style in (None, index) and (found := pattern.match(line)) and (date := _date(found)):
            return Entry(index, date, _time(found), found["sender"], line[found.end() :])
    return None


def parse_phone_day(line: str) -> str:
    """The date if the line has nothing else, as the one that a phone writes above each day. Otherwise empty."""
    return _first_date(_PHONE_DAYS, line)


def is_windows_notice(line: str) -> bool:
    return bool(_WINDOWS_NOTICE.match(line))


def _first_date(patterns: list[re.Pattern[str]], line: str) -> str:
    return next((_date(found) for pattern in patterns if (found := pattern.match(line))), "")


def _date(found: re.Match[str]) -> str:
    month = found["month"].lower()
    try:
        number = int(month) if month.isdecimal() else _MONTHS.index(month) + 1
        return datetime.date(int(found["year"]), number, int(found["day"])).isoformat()
    except ValueError:
        return ""


def _time(found: re.Match[str]) -> str:
    hour, period = int(found["hour"]) % 24, (found["before"] or found["after"] or "").upper()
    if period:
        hour = hour % 12 + 12 * (period in ("오후", "PM"))
    return f"{hour:02}:{found['minute']}"
