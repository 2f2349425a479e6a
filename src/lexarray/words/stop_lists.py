"""The built-in stop-word lists. They are short, and contain no negations.

A saved model stores the words themselves, so a list may change between releases.
"""

STOP_LISTS = {
    "english": """
        a about also am an and any are as at be been being by did do does doing each for from had has have having he her
        here hers him his how i i'd i'll i'm i've if in into is it it's its itself me my myself of on onto or our ours
        she so some such that that's the their theirs them themselves then there there's these they this those to us was
        we we're were what when where which while who whom whose why will with would you you're your yours
    """.split(),
    # Particles, endings, and the most generic nouns and verbs. A verb is listed both as a stem and as a lemma.
    "korean": """
        이 가 은 는 을 를 의 에 에서 에게 한테 께 께서 로 으로 와 과 랑 이랑 도 부터 까지 이나 요
        다 고 어 아 어서 아서 어요 아요 네 네요 며 으며 면 으면 게 지 기 음 던 는데 은데 ㄴ데
        ㄴ다 는다 다고 라고 다는 라는
        습니다 ㅂ니다 었 았 였 겠 시 으시 ㄴ ㄹ ㅁ 들 적
        것 거 수 등 때 데 그 저 이것 그것 저것 이거 그거 여기 거기 우리 그리고 그래서 또 또는 및
        이다 하 하다 있 있다 되 되다
    """.split(),
}
