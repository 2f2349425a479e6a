"""The kinds of characters and the lists of words with which the core finds sentences."""

import collections
import enum
import functools
import unicodedata

import numpy as np

from lexarray import _core
from lexarray.base.types import Ids
from lexarray.words.packing import unpack_table

# Both are mirrored in core/segments/sentence_text.hpp.
Kind = enum.IntFlag(
    "Kind",
    "SPACE LINE_BREAK UPPER LOWER UNCASED HANGUL HIRAGANA DIGIT DOT ELLIPSIS STOP WIDE_STOP OPENER CLOSER COMMA "
    "EMOTICON BULLET WIDE OTHER",
)
Role = enum.IntFlag("Role", "TITLE BEFORE_NUMBER ABBREVIATION STARTER CONNECTOR QUOTATIVE")

_CATEGORIES = {
    **dict.fromkeys(["Lu", "Lt"], Kind.UPPER),
    **dict.fromkeys(["Lo", "Lm"], Kind.UNCASED),
    **dict.fromkeys(["Pi", "Pf"], Kind.OPENER | Kind.CLOSER),  # their direction depends on the language
    "Ll": Kind.LOWER,
    "Nd": Kind.DIGIT,
    "Ps": Kind.OPENER,
    "Pe": Kind.CLOSER,
}
_CHARACTERS = {
    Kind.LINE_BREAK: "\n\r\v\f\u2028\u2029",  # U+0085 is nearly always an ellipsis that was decoded wrongly
    Kind.DOT: ".",
    Kind.ELLIPSIS: "…‥⋯",
    Kind.STOP: "!?‼⁇⁈⁉‽؟۔।॥։።፧។။",
    Kind.WIDE_STOP: "。｡．！？",
    Kind.OPENER: "\"'¿¡*_",
    Kind.CLOSER: "\"'*_",
    Kind.COMMA: ",;:，、；：",
    Kind.EMOTICON: "^~♡♥★☆♪\u200d\ufe0f",
    Kind.BULLET: "-*+#|=•◦▪●○■□▶►‣·※①②③④⑤⑥⑦⑧⑨⑩",
}
_RANGES = {
    Kind.HANGUL: ["가힣", "\u1100\u11ff"],
    Kind.HIRAGANA: ["ぁゖ"],
    Kind.EMOTICON: ["ㄱㅣ", "☀➿", "\U0001f1e6\U0001faff"],
    Kind.WIDE: ["\u3001\u9fff", "가힣", "！｠"],
}
_TABLE_SIZE = 0x20001  # as in the core. The last is a Han character, as nearly all higher ones are.

_WORDS = {
    # Never end a sentence.
    Role.TITLE: """
        Mr Mrs Ms Mx Messrs Mme Mlle Dr Drs Prof Rev Fr Hon Pres Gov Sen Rep Gen Col Maj Capt Cmdr Lt Sgt Cpl Pvt Adm
        Brig Supt Insp Det Mt mr mrs dr prof vs v e.g i.e eg ie cf viz E.g I.e Cf a.k.a MR MRS DR
    """,
    # Do not end a sentence before a number.
    Role.BEFORE_NUMBER: """
        No Nos no nos Art art Sec sec Ch ch Chap chap Op op Ex ex Ref ref Tab Tel tel ext Ext Rs est Est ver para Pt pt
        Mar mar Sat Sun Wed pop max min Max Min fig figs
    """,
    # End a sentence only before a starter.
    Role.ABBREVIATION: """
        etc al Inc inc Ltd ltd Co co Corp corp Bros Jr jr Sr sr Esq St st Ste Ave ave Blvd Rd Ft ft Dept dept Univ Assn
        Jan Feb Apr Jun Jul Aug Sep Sept Oct Nov Dec jan feb apr aug sept oct nov dec Mon Tue Tues Thu Thur Thurs Fri
        Fig Figs Eq Eqs eq eqs Vol Vols vol vols pp ed eds Ed approx Approx ca fl resp incl excl esp misc govt Govt lit
        oz lb lbs sq hr hrs mins yr yrs Calif Fla Mass Conn Ariz Colo Mich Minn Tenn Ala Okla Wis Va Pa Ga Ky Md Ph
        Yahoo Jeopardy
    """,
    # Common first words of a sentence that are rarely part of a name.
    Role.STARTER: """
        A An The This That These Those There Here It Its He She We They You I His Her Our Their Your My One Some Many
        Most All Both Each Every Other Another Such Several No Not None What When Where Which Who Why How If As At In On
        By For From To With Without Of After Before During Since Until While Although Though Because Despite However But
        And Or So Yet Then Thus Therefore Also Meanwhile Moreover Furthermore Nevertheless Instead Still Now Today Later
        Finally Once Only Even According Unlike Under Over Between Among Is Are Was Were Do Does Did Has Have Had Can
        Could Would Should Please Let Yes Thanks Mr Mrs Ms Dr
    """,
    # A line that ends with one of these goes on in the next.
    Role.CONNECTOR: """
        a an the of and or but nor to in on at by for from with as into than that which whose is are was were has have
        had its their his our your my between
    """,
    # Korean words that continue a sentence after a quotation.
    Role.QUOTATIVE: """
        고 며 라고 라며 라는 라면서 라던 란 이라고 이라며 이라는 이란 하고 하며 하는 하면서 하던
        하자 는 은 을 를 와 과 의 에 로 등 등의 등을
    """,
}


def _kinds() -> Ids:
    chars = list(map(chr, range(_TABLE_SIZE)))
    by_category = collections.defaultdict(lambda: int(Kind.OTHER), {name: int(k) for name, k in _CATEGORIES.items()})
    kinds = np.array(list(map(by_category.__getitem__, map(unicodedata.category, chars))), np.int32)
    kinds[list(map(ord, filter(str.isspace, chars)))] = Kind.SPACE
    for kind, listed in _CHARACTERS.items():
        kinds[list(map(ord, listed))] |= kind
    for kind, ranges in _RANGES.items():
        for bounds in ranges:
            kinds[ord(bounds[0]) : ord(bounds[1]) + 1] |= kind
    return kinds


@functools.cache
def sentence_rules() -> _core.SentenceRules:
    roles: dict[str, int] = collections.defaultdict(int)
    for role, words in _WORDS.items():
        for word in words.split():
            roles[word] |= role
    words_table = unpack_table(_core.pack(list(roles)))
    return _core.SentenceRules(_kinds(), words_table, np.array(list(roles.values()), np.int32))
