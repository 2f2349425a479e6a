"""Reads the attributes of a pickled Tokenizer without unpickling it.

Python's unpickler, however restricted, can be made to exhaust memory or the C stack. This follows the
pickle's instructions itself, builds only plain containers, and calls nothing that the file names.
"""

import io
import pickletools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lexarray.base.errors import InputError

_TOKENIZER_MODULES = (
    "keras.preprocessing.text",
    "keras_preprocessing.text",
    "keras.src.preprocessing.text",
    "keras.src.legacy.preprocessing.text",
    "tf_keras.src.preprocessing.text",
    "tensorflow.python.keras.preprocessing.text",
    "lexarray.keras",
    "lexarray.keras.tokenizer",
)
_ROLES = {
    **{f"{module}.Tokenizer": "tokenizer" for module in _TOKENIZER_MODULES},
    "lexarray._new": "by public name",
    **dict.fromkeys(["copyreg._reconstructor", "copy_reg._reconstructor"], "reconstructor"),
    **dict.fromkeys(["collections.OrderedDict", "collections.defaultdict", "collections.Counter"], "dict"),
    **{f"{module}.{name}": "argument" for module in ("builtins", "__builtin__") for name in ("int", "long", "object")},
    **dict.fromkeys(["dill._dill._load_type", "dill.dill._load_type"], "type by name"),
    **dict.fromkeys(["numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar"], "scalar"),
    "numpy.dtype": "dtype",
    "_codecs.encode": "bytes",
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_PYTHON2_STRINGS = ("STRING", "BINSTRING", "SHORT_BINSTRING")
_LITERALS = frozenset(
    "INT BININT BININT1 BININT2 LONG LONG1 FLOAT BINFLOAT UNICODE BINUNICODE SHORT_BINUNICODE BINUNICODE8 "
    "BINBYTES SHORT_BINBYTES".split()
)
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


@dataclass
class _Named:
    role: str


@dataclass
class _Tokenizer:
    attributes: Any = None


@dataclass
class _Dtype:
    code: Any
    attributes: Any = None


def pickled_attributes(data: bytes) -> dict[str, Any]:
    machine = _Machine()
    for name, argument in _instructions(data):
        machine.step(name, argument)
    result = machine.stack.pop()
    if not isinstance(result, _Tokenizer) or not isinstance(result.attributes, dict):
        raise InputError("it is a pickle, but not of one Tokenizer")
    return result.attributes


def _instructions(data: bytes) -> Iterator[tuple[str, Any]]:
    """As `pickletools.genops`, which takes Python 2's strings for ASCII."""
    file, opcodes = io.BytesIO(data), {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
    while (code := file.read(1)) != b".":
        if code not in opcodes:
            raise InputError("it is cut off, or neither JSON nor a pickle")
        if (opcode := opcodes[code]).name == "STRING":
            yield opcode.name, file.readline().rstrip(b"\r\n")[1:-1].decode("unicode_escape")
        else:
            yield opcode.name, opcode.arg and opcode.arg.reader(file)


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._calls = 0

    def step(self, name: str, argument: Any) -> None:
        stack = self.stack
        if name in _LITERALS:
            stack.append(argument)
        elif name in ("MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT"):
            self._memo[len(self._memo) if argument is None else argument] = stack[-1]
        elif name in ("GET", "BINGET", "LONG_BINGET"):
            stack.append(self._memo[argument])
        elif name == "MARK":
            self._marks.append(len(stack))
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in _PYTHON2_STRINGS:
            stack.append(_old_string(argument.encode("latin-1")))
        elif name in _TUPLE_SIZES or name in ("TUPLE", "LIST", "EMPTY_LIST"):
            # Tuples become lists, which can never be hashed, and so never recursed into.
            stack.append(self._pop(None if name in ("TUPLE", "LIST") else _TUPLE_SIZES.get(name, 0)))
        elif name in ("DICT", "EMPTY_DICT"):
            stack.append(_set_items({}, self._pop(None if name == "DICT" else 0)))
        elif name in ("SETITEM", "SETITEMS"):
            items = self._pop(2 if name == "SETITEM" else None)
            _set_items(stack[-1], items)
        elif name in ("APPEND", "APPENDS"):
            items = self._pop(1 if name == "APPEND" else None)
            stack[-1].extend(items)
        elif name in ("GLOBAL", "INST", "STACK_GLOBAL"):
            stack.append(_named(".".join(self._pop(2) if argument is None else argument.split(" "))))
        elif name in ("REDUCE", "NEWOBJ"):
            stack.append(self._call(*self._pop(2)))
        elif name == "BUILD":
            attributes = stack.pop()
            stack[-1].attributes = attributes
        elif name not in ("PROTO", "FRAME"):
            raise InputError(f"it uses the pickle instruction {name}, which no Tokenizer needs")

    def _pop(self, count: int | None) -> list[Any]:
        """The top `count` items, or those since the last mark."""
        start = self._marks.pop() if count is None else len(self.stack) - count
        items = self.stack[start:]
        del self.stack[start:]
        return items

    def _call(self, function: _Named, arguments: list[Any]) -> Any:
        if function.role == "scalar":
            return _scalar(*arguments)
        if function.role == "bytes" and len(arguments[0]) <= 1000:
            return arguments[0].encode("latin-1")
        if function.role == "dtype":
            return _Dtype(arguments[0])
        self._calls += 1
        if self._calls > 100:
            raise InputError("it holds far more objects than a Tokenizer has")
        if function.role == "type by name":
            return _named(f"builtins.{arguments[0].removesuffix('Type').lower()}")
        if function.role == "dict":
            # Older Pythons pass the items as an argument.
            items = arguments[0] if arguments and isinstance(arguments[0], list | dict) else []
            return dict(items)
        if function.role == "by public name":
            function = _named(".".join(arguments))
        if (arguments[0] if function.role == "reconstructor" else function).role != "tokenizer":
            raise InputError("it makes an object that is not a Tokenizer")
        return _Tokenizer()


def _old_string(raw: bytes) -> str:
    """Python 2's str held words as UTF-8, and anything else as its bytes."""
    try:
        return raw.decode()
    except UnicodeError:
        return raw.decode("latin-1")


def _scalar(dtype: _Dtype, content: Any) -> Any:
    """A NumPy number or string as Python's own."""
    if not re.fullmatch(r"[iuf][1248]|b1|U\d{1,3}", dtype.code) or dtype.attributes[1] not in ("<", ">", "|"):
        raise InputError("it holds a NumPy value that is neither a number nor a string")
    kind = np.dtype(dtype.attributes[1] + dtype.code)
    if isinstance(content, str):  # Python 2's bytes, which were taken for a word
        content = content.encode() if len(content.encode()) == kind.itemsize else content.encode("latin-1")
    if kind.kind == "U":
        return content[: kind.itemsize].decode("utf-32-be" if dtype.attributes[1] == ">" else "utf-32-le").rstrip("\0")
    return np.frombuffer(content, kind, 1).item()


def _named(name: str) -> _Named:
    if name not in _ROLES:
        raise InputError(
            f"it refers to {name[:200]!a}, and only a Tokenizer and plain containers are allowed. "
            "If you trust the file, unpickle it where it was made, and save tokenizer.to_json() instead"
        )
    return _Named(_ROLES[name])


def _set_items(target: dict[Any, Any], items: list[Any]) -> dict[Any, Any]:
    target.update(zip(items[::2], items[1::2], strict=True))
    return target
