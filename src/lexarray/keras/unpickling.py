"""Reads the attributes of a pickled Tokenizer without unpickling it.

Python's unpickler, however restricted, can be made to exhaust memory or the C stack. This module interprets the
pickle's opcodes itself, builds only plain containers, and calls nothing that the file names.
"""

import io
import pickletools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lexarray.base.errors import InputError

_KERAS_PACKAGES = "keras", "keras.src", "keras.src.legacy", "tf_keras.src", "tensorflow.python.keras"
_TOKENIZER_MODULES = [f"{package}.preprocessing.text" for package in _KERAS_PACKAGES]
_TOKENIZER_MODULES += ["keras_preprocessing.text", "lexarray.keras", "lexarray.keras.tokenizer"]
# The globals that a pickle may name, each with the role that it has in `_Interpreter._call`.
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
_LITERALS = frozenset(
    "INT BININT BININT1 BININT2 LONG LONG1 FLOAT BINFLOAT UNICODE BINUNICODE SHORT_BINUNICODE BINUNICODE8 "
    "BINBYTES SHORT_BINBYTES".split()
)
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_KEY_TYPES = {str, bytes, int, float, bool, type(None)}


@dataclass
class _Global:
    """Stands for a class or function that the pickle names."""

    role: str


@dataclass
class _Instance:
    """Stands for a Tokenizer or, if it has a `dtype_code`, for a NumPy dtype."""

    dtype_code: str | None = None
    state: Any = None


def pickled_attributes(data: bytes) -> dict[str, Any]:
    interpreter = _Interpreter()
    for opcode, argument in _instructions(data):
        interpreter.step(opcode, argument)
    match interpreter.stack:
        case [*_, _Instance(None, dict(attributes))]:
            return attributes
    raise InputError("it is a pickle, but not of one Tokenizer")


def _instructions(data: bytes) -> Iterator[tuple[str, Any]]:
    """Like `pickletools.genops`, except that Python 2's strings need not be ASCII."""
    file = io.BytesIO(data)
    opcodes = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
    while (code := file.read(1)) != b".":
        if code not in opcodes:
            raise InputError("it is truncated, or is neither JSON nor a pickle")
        if (opcode := opcodes[code]).name == "STRING":
            yield opcode.name, file.readline().rstrip(b"\r\n")[1:-1].decode("unicode_escape")
        else:
            yield opcode.name, opcode.arg and opcode.arg.reader(file)


class _Interpreter:
    """Pickle's stack machine, for the opcodes that a Tokenizer needs."""

    def __init__(self) -> None:
        self.stack: list[Any] = [None]  # so that there is always a top item to check
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._n_calls = 0

    def step(self, opcode: str, argument: Any) -> None:
        stack = self.stack
        if opcode in _LITERALS:
            stack.append(argument)
        elif opcode in ("MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT"):
            self._memo[len(self._memo) if argument is None else argument] = stack[-1]
        elif opcode in ("GET", "BINGET", "LONG_BINGET") and argument in self._memo:
            stack.append(self._memo[argument])
        elif opcode == "MARK":
            self._marks.append(len(stack))
        elif opcode in _CONSTANTS:
            stack.append(_CONSTANTS[opcode])
        elif opcode in ("STRING", "BINSTRING", "SHORT_BINSTRING"):
            stack.append(_decode_python2_string(argument.encode("latin-1")))
        elif opcode in _TUPLE_SIZES or opcode in ("TUPLE", "LIST", "EMPTY_LIST"):
            # Tuples become lists, which cannot be hashed, and so are never recursed into.
            stack.append(self._pop(None if opcode in ("TUPLE", "LIST") else _TUPLE_SIZES.get(opcode, 0)))
        elif opcode in ("DICT", "EMPTY_DICT"):
            stack.append(_as_dict(self._pop(None if opcode == "DICT" else 0)))
        elif opcode in ("SETITEM", "SETITEMS"):
            items = _as_dict(self._pop(2 if opcode == "SETITEM" else None))
            _expect(stack[-1], dict).update(items)
        elif opcode in ("APPEND", "APPENDS"):
            values = self._pop(1 if opcode == "APPEND" else None)
            _expect(stack[-1], list).extend(values)
        elif opcode in ("GLOBAL", "INST", "STACK_GLOBAL"):
            stack.append(_find_global(*(self._pop(2) if argument is None else argument.split(" "))))
        elif opcode in ("REDUCE", "NEWOBJ"):
            function, arguments = self._pop(2)
            stack.append(self._call(_expect(function, _Global).role, arguments))
        elif opcode == "BUILD":
            (state,) = self._pop(1)
            _expect(stack[-1], _Instance).state = state
        elif opcode not in ("PROTO", "FRAME"):
            raise InputError(f"it has a pickle opcode, {opcode}, that a Tokenizer would not have there")

    def _pop(self, count: int | None) -> list[Any]:
        """Removes the top `count` items, or those since the last mark."""
        start = len(self.stack) - count if count is not None else self._marks.pop() if self._marks else 0
        if start < 1:
            raise InputError("the pickle is damaged")
        items = self.stack[start:]
        del self.stack[start:]
        return items

    def _call(self, role: str, arguments: Any) -> Any:
        match role, arguments:
            case "scalar", [_Instance(str(code), [_, "<" | ">" | "|" as byte_order, *_]), str() | bytes() as content]:
                return _numpy_scalar(code, byte_order, content)
            case "bytes", [str(text), *_] if len(text) <= 1000:
                return text.encode("latin-1")
            case "dtype", [str(code), *_]:
                return _Instance(code)
        self._n_calls += 1
        if self._n_calls > 100:
            raise InputError("it contains far more objects than a Tokenizer has")
        match role, arguments:
            case "type by name", [str(name)]:
                return _find_global("builtins", name.removesuffix("Type").lower())
            case "dict", [dict(items)]:  # a Counter
                return dict(items)
            case "dict", [list(pairs)]:  # Python 2's OrderedDict
                return _as_dict([item for pair in pairs for item in _expect(pair, list)[:2]])
            case "dict", _:
                return {}
            case "by public name", [module, name] if _find_global(module, name).role == "tokenizer":
                return _Instance()
            case ("tokenizer", _) | ("reconstructor", [_Global("tokenizer"), *_]):
                return _Instance()
        raise InputError("it creates an object that is not a Tokenizer")


def _expect(value: Any, expected: type) -> Any:
    if not isinstance(value, expected):
        raise InputError("the pickle is damaged")
    return value


def _as_dict(keys_and_values: list[Any]) -> dict[Any, Any]:
    if not set(map(type, keys := keys_and_values[::2])) <= _KEY_TYPES:
        raise InputError("it has a dictionary key that is neither a number nor a string")
    return dict(zip(keys, keys_and_values[1::2], strict=True))


def _decode_python2_string(raw: bytes) -> str:
    """Python 2's str was used both for words, in UTF-8, and for binary data."""
    try:
        return raw.decode()
    except UnicodeError:
        return raw.decode("latin-1")


def _numpy_scalar(code: str, byte_order: str, content: str | bytes) -> Any:
    """Converts a pickled NumPy number or string to a Python one."""
    if not re.fullmatch(r"[iu][1248]|f[248]|b1|U[0-9]{1,3}", code):
        raise InputError("it contains a NumPy value that is neither a number nor a string")
    dtype = np.dtype(byte_order + code)
    if isinstance(content, str):  # Python 2's binary data, which was decoded as a word
        content = content.encode() if len(content.encode()) == dtype.itemsize else content.encode("latin-1")
    if dtype.kind == "U":
        return content[: dtype.itemsize].decode("utf-32-be" if byte_order == ">" else "utf-32-le").rstrip("\0")
    return np.frombuffer(content, dtype, 1).item()


def _find_global(*parts: Any) -> _Global:
    name = ".".join(_expect(part, str) for part in parts)
    if name not in _ROLES:
        raise InputError(
            f"it refers to {name[:200]!a}, and only a Tokenizer and plain containers are allowed. "
            "If you trust the file, unpickle it where it was made, and save tokenizer.to_json() instead"
        )
    return _Global(_ROLES[name])
