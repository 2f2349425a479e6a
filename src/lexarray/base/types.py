"""Type aliases that all layers use."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Ids: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
# A scipy.sparse.csr_array. SciPy ships no types, and is imported only once a matrix is made.
Sparse: TypeAlias = Any
# Any iterable of str or of token lists, or a NumPy, pandas, Polars or Arrow column.
Texts: TypeAlias = Any
PathLike: TypeAlias = str | os.PathLike[str]
