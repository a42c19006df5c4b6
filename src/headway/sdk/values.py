"""Describes a Python call and what came of it, without consuming or changing any value."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from headway.calls.statuses import EXIT_CODE_FIELDS, OUTPUT_FIELDS, is_marked_failed
from headway.calls.tools import runs_programs
from headway.core.calls import ToolCall, ToolResult

# Past these bounds a value is opaque: it is never taken to equal another.
_MAX_DEPTH, _MAX_VALUES = 8, 10_000

_SCALARS = (str, int, float, bool, type(None))


class _Opaque(Exception):
    pass


def describe_call(name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> ToolCall:
    while isinstance(function, partial):
        args, kwargs = (*function.args, *args), {**function.keywords, **kwargs}
        function = function.func
    names = _parameter_names(function)
    arguments = {names[place] if place < len(names) else str(place): value for place, value in enumerate(args)} | kwargs
    if not arguments and isinstance(function, FunctionType) and function.__name__ == "<lambda>":
        arguments = _captured(function)
    return ToolCall(name, {key: _plain_or_unique(value) for key, value in arguments.items()})


def describe_result(name: str, value: object) -> ToolResult:
    """An error counts whether it is a return code, a flag, an `error` field or an exception that was returned."""
    if isinstance(value, str | bytes):
        return ToolResult(_text(value))
    if isinstance(value, BaseException):
        return describe_exception(value)
    if type(value) is int and runs_programs(name):
        return ToolResult(exit_code=value) if -64 <= value < 65_536 else ToolResult(str(value))
    if type(value) is tuple and len(value) in (2, 3) and runs_programs(name):
        codes, texts = [item for item in value if type(item) is int], [_text(item) for item in value if _text(item)]
        if len(codes) == 1 and all(isinstance(item, int | str | bytes) for item in value):
            return ToolResult("\n".join(texts), codes[0])

    def field(key: str) -> Any:
        return value.get(key) if isinstance(value, Mapping) else getattr(value, key, None)

    exit_code = next((code for key in EXIT_CODE_FIELDS if type(code := field(key)) is int), None)
    output = "\n".join(text for key in OUTPUT_FIELDS if (text := _text(field(key))))
    if exit_code is not None and (output or not exit_code):
        # With no output captured, one success cannot be told from another.
        return ToolResult(output, exit_code, is_opaque=all(field(key) is None for key in OUTPUT_FIELDS))
    error, status = field("error"), field("status_code")
    if type(status) is int and status >= 400:
        return ToolResult(f"HTTP {status} {_text(field('text'))[:300]}", is_error=True)
    if error and isinstance(error, str | Mapping | BaseException):
        message = describe_exception(error).output if isinstance(error, BaseException) else _as_text(error)[0]
        return ToolResult(f"{output}\n{message}", exit_code, is_error=True)
    text, is_opaque = _as_text(value)
    return ToolResult(text, exit_code, error is True or is_marked_failed(field), is_opaque or value is None)


def describe_exception(error: BaseException) -> ToolResult:
    name = type(error).__name__
    # A failed subprocess says what went wrong in its output, not in its message.
    output = "\n".join(text for key in ("stdout", "stderr") if (text := _text(getattr(error, key, None))))
    code = getattr(error, "returncode", None)
    if type(code) is int and output:
        return ToolResult(output, code, is_error=True)
    return ToolResult(f"{output}\n{name}: {error}".lstrip(), is_error=True)


def _parameter_names(function: Callable[..., Any]) -> tuple[str, ...]:
    code = getattr(function, "__code__", None)
    if not isinstance(code, CodeType):
        return ()
    return code.co_varnames[isinstance(function, MethodType) : code.co_argcount]


def _captured(function: FunctionType) -> dict[str, Any]:
    """In `lambda: send(item)`, `item` is the argument. Without it, a hundred different calls would look like one."""
    code = function.__code__
    values = {name: function.__globals__[name] for name in code.co_names if name in function.__globals__}
    values |= zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    return {name: value for name, value in values.items() if not callable(value) and not isinstance(value, ModuleType)}


def _plain_or_unique(value: object) -> object:
    try:
        return _plain(value, _MAX_DEPTH, [_MAX_VALUES])
    except _Opaque:
        return f"<{type(value).__name__} {os.urandom(4).hex()}>"


def _as_text(value: object) -> tuple[str, bool]:
    """The value as text, and whether it is opaque."""
    try:
        plain = _plain(value, _MAX_DEPTH, [_MAX_VALUES])
    except _Opaque:
        return "", True
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False), False


def _plain(value: object, depth: int, allowance: list[int]) -> object:
    """The value in JSON's types. A repr is not trusted to be whole: that of an array or a response is not."""
    allowance[0] -= 1
    if isinstance(value, _SCALARS):
        return hex(value) if isinstance(value, int) and value.bit_length() > sys.int_info.bits_per_digit * 64 else value
    if not depth or allowance[0] < 0:
        raise _Opaque
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth - 1, allowance) for key, item in islice(value.items(), _MAX_VALUES + 1)}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, depth - 1, allowance) for item in value]
    kind = type(value)
    if kind.__module__ in ("datetime", "decimal", "uuid", "fractions") or hasattr(kind, "__members__"):
        return str(value)
    if isinstance(value, FunctionType | type):
        return value.__qualname__
    if names := getattr(kind, "__dataclass_fields__", None):
        return _plain({name: getattr(value, name, None) for name in names}, depth, allowance)
    # Objects that keep their state in the open; those with private parts may keep what matters there.
    state = getattr(value, "__dict__", None)
    if state and isinstance(state, dict) and not any(name.startswith("_") for name in state):
        return _plain(state, depth, allowance)
    raise _Opaque


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    return value if isinstance(value, str) else ""
