"""The frame of the HTML reports. A page is self-contained: it has no scripts and fetches nothing."""

import html
from collections.abc import Sequence

from lexarray.base.printable import printable

_STYLE = """
.lexarray { font: 15px/1.45 system-ui, "Apple SD Gothic Neo", "Malgun Gothic", "Noto Sans CJK KR",
  NanumGothic, sans-serif; color: #1d2733; background: #f5f6f8; padding: 1.2em; max-width: 76em; margin: auto }
.lexarray h1 { font-size: 1.4em; margin: 0 0 .8em; overflow-wrap: anywhere }
.lexarray h2 { font-size: 1em; margin: 0 0 .6em }
.lexarray .cards { display: flex; flex-wrap: wrap; gap: 1em; align-items: flex-start; margin-bottom: 1em }
.lexarray section { background: #fff; border: 1px solid #dde1e7; border-radius: 6px; padding: 1em;
  flex: 1 1 auto; min-width: 13em; max-width: 100%; box-sizing: border-box; overflow-x: auto }
.lexarray section.texts { flex-basis: 26em }
.lexarray ul { list-style: none; margin: 0; padding: 0 }
.lexarray li { padding: .45em 0; border-bottom: 1px solid #eef0f3; overflow-wrap: anywhere }
.lexarray li span { border-radius: 3px }
.lexarray small { display: block; color: #5b6675 }
.lexarray section.chart { flex-basis: 26em; max-width: 40em }
.lexarray table { border-collapse: collapse; width: 100% }
.lexarray th, .lexarray td { text-align: left; padding: .2em .5em; border-bottom: 1px solid #eef0f3;
  white-space: pre-wrap; overflow-wrap: anywhere }
.lexarray th { color: #5b6675; font-weight: 600 }
.lexarray .n { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.lexarray section.words { flex: 0 1 17.6em }
.lexarray .bar { width: 40% }
.lexarray .bar div { height: .75em; border-radius: 2px }
.lexarray svg { width: 100%; font-size: 12px }
"""


def escape(text: str) -> str:
    """Escapes HTML and control characters, so that user text stays text."""
    return html.escape(printable(text))


def fragment(title: str, *groups: Sequence[str]) -> str:
    """The report as a notebook embeds it. Each group is one row of cards, which are already HTML."""
    cards = "".join(f'<div class="cards">{"".join(group)}</div>' for group in groups if group)
    # The extra classes keep a notebook from reading $...$ in user text as mathematics.
    classes = "lexarray tex2jax_ignore mathjax_ignore"
    return f'<style>{_STYLE}</style><div class="{classes}"><h1>{escape(title)}</h1>{cards}</div>'


def page(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f'<title>{escape(title)}</title></head><body style="margin:0;background:#f5f6f8">{body}</body></html>\n'
    )
