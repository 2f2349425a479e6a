"""Imports PyArrow on first use, since only Parquet files need it."""

import importlib
from typing import Any

from lexarray.base.options import require_extra


def pyarrow() -> Any:
    """Returns the pyarrow module, with its submodule `parquet` loaded."""
    require_extra("pyarrow.parquet", "parquet", "A Parquet file")
    return importlib.import_module("pyarrow")
