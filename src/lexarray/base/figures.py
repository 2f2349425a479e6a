"""Creates and saves matplotlib figures, without pyplot's global state."""

from pathlib import Path
from typing import Any

from lexarray.base.atomic_write import atomic_path
from lexarray.base.options import require_extra
from lexarray.base.types import PathLike


def new_figure(width: float, height: float) -> Any:
    """An empty figure of this size in inches."""
    return require_extra("matplotlib.figure", "plot", "Plotting").Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Any, path: PathLike | None) -> None:
    """Writes the format of the path's suffix, or nothing if there is no path."""
    if path is not None:
        with atomic_path(path) as temporary:
            figure.savefig(temporary, format=Path(path).suffix[1:] or "png", dpi=150)
