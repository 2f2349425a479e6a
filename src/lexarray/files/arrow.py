"""PyArrow, which only Parquet files need."""

import importlib
from typing import Any

from lexarray.base.options import require_extra


def pyarrow() -> Any:
    """With its module `parquet` loaded."""
    require_extra("pyarrow.parquet", "parquet", "A Parquet file")
    return importlib.import_module("pyarrow")
