"""A digest of what a Python function computes, so that a cache file is never served for other code.

It covers the function's code and all that this reaches: closures, defaults, the globals that it
names, and the state of objects. Installed libraries count by name, version and date. Unlike a
pickle, it is the same in every process.
"""

import copyreg
import dis
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from itertools import pairwise
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

PLAIN = (type(None), type(...), type(NotImplemented), bool, float, complex, str)
# What Python keeps in a class or module for itself.
BOOKKEEPING = ("_abc_impl", "_value2member_map_")
ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
# With these, a function may reach any of its globals, or any module, without naming it.
READ_GLOBALS = {"globals", "eval", "exec"}
FIND_MODULES = {"__import__", "import_module", "spec_from_file_location", "run_path", "run_module"}


@cache
def library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{folder}/" for folder in folders)


def is_library(module_name: str | None) -> bool:
    """Compiled modules count as libraries, since there is no code to look into."""
    module = sys.modules.get(module_name or "__main__")
    if module is None or module_name in (None, "__main__"):
        return False
    file = getattr(module, "__file__", None)
    if file is None:
        return module_name in sys.builtin_module_names
    return bool(file.startswith(library_folders()) or file.endswith(".so"))


def library_name(module_name: str, name: str = "") -> str:
    package = sys.modules.get(module_name.partition(".")[0])
    file = getattr(sys.modules.get(module_name), "__file__", None)
    installed = os.stat(file).st_mtime_ns if file and os.path.exists(file) else 0
    return f"{module_name}:{name}:{getattr(package, '__version__', '')}:{installed}"


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


def imported_by(function: FunctionType, body: list[dis.Instruction]) -> Iterator[Any]:
    """What the import statements in its body give it."""
    for level, names, statement in zip(body, body[1:], body[2:], strict=False):
        if statement.opname != "IMPORT_NAME":
            continue
        with suppress(ImportError):
            module = __import__(
                statement.argval, function.__globals__, None, names.argval, level.argval
            )
            if not names.argval:
                yield module
            elif is_library(module.__name__):
                yield library_name(module.__name__)
            else:
                yield tuple(getattr(module, name, None) for name in names.argval)


def used_whole(body: list[dis.Instruction]) -> set[str]:
    """The variables and attributes that are used for more than to name an attribute of theirs."""
    names: set[str] = set()
    for load, following in pairwise(body):
        if "LOAD" not in load.opname or load.opname in ("LOAD_CONST", "LOAD_CLOSURE"):
            continue
        # One instruction may load two variables.
        if isinstance(load.argval, tuple):
            names.update(load.argval)
        elif following.opname not in ATTRIBUTE_LOADS or following.argval.startswith("__"):
            names.add(load.argval)
    return names


def finds_modules(body: list[dis.Instruction]) -> bool:
    return any(
        (first.opcode in dis.hasname and first.argval in FIND_MODULES)
        or (second.opcode in dis.hasname and (first.argval, second.argval) == ("sys", "modules"))
        for first, second in pairwise(body)
    )


def members(namespace: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in namespace.items()
        if name not in BOOKKEEPING
        and (not name.startswith("__") or isinstance(value, FunctionType | staticmethod))
    }


class Digest:
    def __init__(self, outer: "Digest | None" = None) -> None:
        self.hash = hashlib.sha256()
        # Holding each object keeps its id from being used again.
        self.seen: dict[int, tuple[int, Any]] = dict(outer.seen) if outer else {}

    def write(self, kind: str, data: bytes | bytearray) -> None:
        self.hash.update(f"{kind} {len(data)} ".encode())
        self.hash.update(data)

    def add(self, value: Any) -> None:
        kind = type(value)
        if kind in PLAIN or kind is int:
            self.write(kind.__name__, (hex(value) if kind is int else ascii(value)).encode())
        elif kind in (bytes, bytearray):
            self.write(kind.__name__, value)
        elif kind is tuple:
            self.write("tuple", str(len(value)).encode())
            for item in value:
                self.add(item)
        elif id(value) in self.seen:
            self.write("again", str(self.seen[id(value)][0]).encode())
        else:
            self.seen[id(value)] = len(self.seen), value
            self.add((kind.__name__, self.parts(value)))

    def of_member(self, member: Any) -> bytes:
        """A set has no order that lasts, so each member is digested by itself."""
        digest = Digest(None if type(member) in (*PLAIN, int, bytes) else self)
        digest.add(member)
        return digest.hash.digest()

    def parts(self, value: Any) -> Any:
        if type(value) is list:
            return tuple(value)
        if type(value) in (dict, MappingProxyType):
            return tuple(value.items())
        if isinstance(value, set | frozenset):
            return tuple(sorted(map(self.of_member, value))), getattr(value, "__dict__", None)
        if isinstance(value, CodeType):
            return code_parts(value)
        if isinstance(value, FunctionType):
            return function_parts(value)
        if isinstance(value, ModuleType):
            name = value.__name__
            return library_name(name) if is_library(name) else members(vars(value))
        if isinstance(value, type):
            if is_library(value.__module__):
                return library_name(value.__module__, value.__qualname__)
            return value.__qualname__, value.__bases__, members(vars(value))
        return object_parts(value)


def code_parts(code: CodeType) -> Any:
    """Without its file and lines, so that moving it changes nothing."""
    signature = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_names, code.co_varnames, code.co_freevars
    return signature, names, code.co_code, code.co_consts, code.co_exceptiontable


def named_part(
    name: str, value: Any, names: set[str], whole: set[str], above: tuple[ModuleType, ...] = ()
) -> Any:
    """Of one of the user's modules, only what a function names matters, unless it is used whole."""
    if not isinstance(value, ModuleType) or is_library(value.__name__):
        return value
    if name in whole or "__getattr__" in vars(value):
        return value
    if value in above:
        return None
    return tuple(
        (inner, named_part(inner, vars(value)[inner], names, whole, (*above, value)))
        for inner in sorted(names & vars(value).keys())
    )


def function_parts(function: FunctionType) -> Any:
    code, namespace = function.__code__, function.__globals__
    closure = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            closure[name] = cell.cell_contents
    own = code, function.__defaults__, function.__kwdefaults__, vars(function)
    # A decorator may have changed __module__.
    if is_library(namespace.get("__name__")):
        return library_name(namespace["__name__"], function.__qualname__), own, closure
    body = list(instructions(code))
    if finds_modules(body):
        raise TypeError(f"{function.__qualname__} looks a module up as it runs")
    named = [each for each in body if each.opcode in dis.hasname]
    names, whole = {each.argval for each in named}, used_whole(body)
    loaded = {each.argval for each in named if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    if loaded & READ_GLOBALS:
        loaded |= members(namespace).keys()
        whole |= loaded
    used = [(name, namespace[name]) for name in sorted(loaded & namespace.keys())]
    reached = (named_part(name, value, names, whole) for name, value in [*closure.items(), *used])
    return own, tuple(reached), tuple(imported_by(function, body))


def object_parts(value: Any) -> Any:
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, BuiltinFunctionType):
        return value.__qualname__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return value.func
    if hasattr(type(value), "__dlpack__") and hasattr(value, "detach"):
        # The pickle of a PyTorch tensor holds its address.
        return value.detach().cpu().numpy()
    reduce = copyreg.dispatch_table.get(type(value))
    reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return type(value), reduced, getattr(value, "__wrapped__", None)
    return type(value), reduced[:3], tuple(tuple(items or ()) for items in reduced[3:5])


def code_identity(value: Any) -> str:
    """Raises if it reaches something whose state cannot be read, such as a lock or an open file."""
    digest = Digest()
    digest.add((sys.version_info[:2], value))
    return digest.hash.hexdigest()
