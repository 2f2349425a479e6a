"""Plots words on the first two principal components of their vectors."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from lexarray.arrays.dense_rows import l2_normalize
from lexarray.base.errors import InputError
from lexarray.base.figures import new_figure, save_figure
from lexarray.base.options import require_extra, short_repr
from lexarray.base.types import Floats, PathLike


def plot(words: Sequence[str], vectors: Floats, path: PathLike | None) -> Any:
    if len(words) < 2:
        raise InputError("A plot needs at least two words.")
    figure = new_figure(7, 5.5)
    centered = l2_normalize(vectors) - l2_normalize(vectors).mean(axis=0)
    directions, singular_values, _ = np.linalg.svd(np.pad(centered, [(0, 0), (0, 1)]), full_matrices=False)
    points = directions[:, :2] * singular_values[:2]
    axes = figure.subplots()
    axes.scatter(*points.T, s=18)
    axes.set(xticks=[], yticks=[])
    axes.margins(0.12)
    fonts = _fonts_for(set("".join(words)))
    for word, point in zip(words, points, strict=True):
        label = axes.annotate(word, point, xytext=(4, 4), textcoords="offset points", fontfamily=fonts)
        label.set(parse_math=False, usetex=False)
    save_figure(figure, path)
    return figure


def _fonts_for(letters: set[str]) -> list[str]:
    """Installed font families that together cover these letters. matplotlib's default font has no Hangul."""
    fonts = require_extra("matplotlib.font_manager", "plot", "Plotting")
    families, missing = [], {ord(letter) for letter in letters if letter.isprintable()}
    # Search the disk, because matplotlib's list misses fonts that were installed after it was cached.
    installed = sorted(fonts.findSystemFonts(), key=lambda file: (not re.search("Gothic|Sans", file), len(file), file))
    for file in [fonts.findfont(fonts.FontProperties()), *installed]:
        try:
            font = fonts.get_font(file)
            if covered := missing & font.get_charmap().keys():
                fonts.fontManager.addfont(file)
                families.append(font.family_name)
                missing -= covered
        except (RuntimeError, OSError):
            continue  # a font that FreeType cannot scale
        if not missing:
            return families
    remedy = "For Hangul, install Nanum Gothic or Noto Sans CJK (on Debian: apt install fonts-nanum)."
    warnings.warn(f"No installed font has {short_repr(''.join(map(chr, sorted(missing))))}. {remedy}", stacklevel=4)
    return families
