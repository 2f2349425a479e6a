"""Kiwi's part-of-speech tags, and which adjacent morphemes are joined into one token."""

import unicodedata

# The native model numbers its tags by this order.
TAGS = (
    "NNG NNP NNB NR NP VV VA VX VCP VCN MM MAG MAJ IC JKS JKC JKG JKO JKB JKV JKQ JX JC EP EF EC ETN ETM XPN XSN "
    "XSV XSA XSM XR SF SP SS SSO SSC SE SO SW SL SH SN SB UN W_URL W_EMAIL W_HASHTAG W_MENTION W_SERIAL W_EMOJI "
    "Z_CODA Z_SIOT USER0 USER1 USER2 USER3 USER4"
).split()
PREDICATE_TAGS = frozenset(["VV", "VA", "VX", "VCP", "VCN"])  # their dictionary forms end in 다

# The tag of two joined morphemes. Alone, 친절 is the opposite of 불친절, and 깨끗 is not a word. 공부하다 is split.
AFFIX_JOINS = {
    **{("XPN", tag): tag for tag in ("NNG", "NNP", "NR", "XR", "VV", "VA")},
    **{(tag, "XSA"): "VA" for tag in ("XR", "NNG", "NNP", "MAG")},
    **{(tag, "XSM"): "MAG" for tag in ("XR", "NNG")},
    ("XR", "XSV"): "VV",
}

# Maps the final consonants in Kiwi's documentation (U+11AB) to those on a keyboard (ㄴ).
KEYBOARD_JAMO = {
    point: unicodedata.lookup(unicodedata.name(chr(point)).replace("JONGSEONG", "LETTER"))
    for point in range(0x11A8, 0x11C3)
}


def base_tag(tag: str) -> str:
    """Removes the suffix that marks an irregular or regular verb, as in VA-I."""
    return tag.partition("-")[0]
