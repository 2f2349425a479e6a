"""Reads the attributes of a pickled Tokenizer without unpickling it.

Python's unpickler, however restricted, can be made to exhaust memory or the C stack. This follows the
pickle's instructions itself, builds only plain containers, and calls nothing that the file names.
"""

import contextlib
import pickletools
from dataclasses import dataclass
from typing import Any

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
    **dict.fromkeys(["copyreg._reconstructor", "copy_reg._reconstructor"], "reconstructor"),
    **dict.fromkeys(["collections.OrderedDict", "collections.defaultdict", "collections.Counter"], "dict"),
    **{f"{module}.{name}": "argument" for module in ("builtins", "__builtin__") for name in ("int", "long", "object")},
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_PYTHON2_STRINGS = ("STRING", "BINSTRING", "SHORT_BINSTRING")
_LITERALS = frozenset(
    "INT BININT BININT1 BININT2 LONG LONG1 FLOAT BINFLOAT UNICODE BINUNICODE SHORT_BINUNICODE BINUNICODE8".split()
)
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


@dataclass
class _Named:
    role: str


@dataclass
class _Tokenizer:
    attributes: Any = None


def pickled_attributes(data: bytes) -> dict[str, Any]:
    machine = _Machine()
    for opcode, argument, _ in pickletools.genops(data):
        machine.step(opcode.name, argument)
    result = machine.stack.pop()
    if not isinstance(result, _Tokenizer) or not isinstance(result.attributes, dict):
        raise ValueError("it is a pickle, but not of one Tokenizer")
    return result.attributes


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
            with contextlib.suppress(UnicodeError):
                argument = argument.encode("latin-1").decode()
            stack.append(argument)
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
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise ValueError(f"it uses the pickle instruction {name}, which no Tokenizer needs")

    def _pop(self, count: int | None) -> list[Any]:
        """The top `count` items, or those since the last mark."""
        start = self._marks.pop() if count is None else len(self.stack) - count
        items = self.stack[start:]
        del self.stack[start:]
        return items

    def _call(self, function: _Named, arguments: list[Any]) -> Any:
        self._calls += 1
        if self._calls > 100:
            raise ValueError("it holds far more objects than a Tokenizer has")
        if function.role == "dict":
            # Older Pythons pass the items as an argument.
            items = arguments[0] if arguments and isinstance(arguments[0], list | dict) else []
            return dict(items)
        if (arguments[0] if function.role == "reconstructor" else function).role != "tokenizer":
            raise ValueError("it makes an object that is not a Tokenizer")
        return _Tokenizer()


def _named(name: str) -> _Named:
    if name not in _ROLES:
        raise ValueError(
            f"it refers to {name[:200]!a}, and only a Tokenizer and plain containers are allowed. "
            "If you trust the file, unpickle it where it was made, and save tokenizer.to_json() instead"
        )
    return _Named(_ROLES[name])


def _set_items(target: dict[Any, Any], items: list[Any]) -> dict[Any, Any]:
    target.update(zip(items[::2], items[1::2], strict=True))
    return target
