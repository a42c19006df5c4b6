"""Reads inline Python for calls that delete, write, read or run something whose name the code spells out."""

import ast
import os
import warnings
from collections.abc import Mapping

from headway.guard.families import FORK_BOMB
from headway.guard.model import UNKNOWN

_MAX_VALUE = 10_000
# A function, and the shell command that does the same to its first arguments.
_FUNCTIONS = {
    "shutil.rmtree": ("rm -r --", 1),
    "os.remove": ("rm --", 1),
    "os.unlink": ("rm --", 1),
    "os.truncate": ("tee --", 1),
    "os.chdir": ("cd", 1),
    "os.rename": ("mv --", 2),
    "os.replace": ("mv --", 2),
    "shutil.move": ("mv --", 2),
    "shutil.copy": ("cp --", 2),
    "shutil.copy2": ("cp --", 2),
    "shutil.copyfile": ("cp --", 2),
    "dotenv.set_key": ("tee --", 1),
}
_PATH_METHODS = {"unlink": "rm", "write_text": "tee", "write_bytes": "tee", "read_text": "cat", "read_bytes": "cat"}
_KEEP_THE_PATH = ("str", "Path", "PurePath", "join", "joinpath", "abspath", "realpath", "resolve", "absolute")


def commands_in_python(code: str, variables: Mapping[str, str]) -> list[tuple[str, ...]]:
    reader = _Reader(variables, any(sign in code.lower() for sign in ("sqlite:", ":memory:", "test")))
    try:
        with warnings.catch_warnings(action="ignore"):  # about the code's own escapes
            reader.visit(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass  # Python would not run it either
    return reader.commands


class _Reader(ast.NodeVisitor):
    def __init__(self, variables: Mapping[str, str], sets_up_database: bool) -> None:
        self._sets_up_database = sets_up_database
        self.commands: list[tuple[str, ...]] = []
        self._environment = variables
        self._values: dict[str, str] = {}
        self._imported: dict[str, str] = {}
        self._database: str | None = None

    def visit_Import(self, node: ast.Import) -> None:
        self._imported.update((alias.asname, alias.name) for alias in node.names if alias.asname)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._imported.update((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self._bind(target, self._value(node.value))

    def visit_For(self, node: ast.For) -> None:
        items = node.iter.elts[:1] if isinstance(node.iter, ast.List | ast.Tuple) else [node.iter]
        # A loop that chooses among the files does not touch them all.
        chooses = any(isinstance(statement, ast.If) for statement in node.body)
        self._bind(node.target, self._value(items[0]) if items and not chooses else UNKNOWN)
        self.generic_visit(node)

    def visit_While(self, node: ast.While) -> None:
        calls = [line.value for line in node.body if isinstance(line, ast.Expr) and isinstance(line.value, ast.Call)]
        if isinstance(node.test, ast.Constant) and any(self._name(call.func) == "os.fork" for call in calls):
            self.commands.append((FORK_BOMB, "os.fork()"))
        self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        name = self._name(node.func)
        method = name.rpartition(".")[2]
        values = [self._value(argument) for argument in node.args]
        if name in _FUNCTIONS:
            program, count = _FUNCTIONS[name]
            if len(values) >= count:
                self.commands.append((*program.split(), *values[:count]))
        elif method == "open":
            if name not in ("open", "io.open", "codecs.open"):
                values.insert(0, self._receiver(node))
            modes = values[1:2] + [self._value(keyword.value) for keyword in node.keywords if keyword.arg == "mode"]
            self.commands.append(("tee" if set("".join(modes)) & set("wax+") else "cat", "--", *values[:1]))
        elif method in _PATH_METHODS:
            self.commands.append((_PATH_METHODS[method], "--", self._receiver(node)))
        elif method in ("drop_all", "drop_database") and self._database is None and not self._sets_up_database:
            self.commands.append(("dropdb",))  # the application's own, since the code names no other
        elif node.args:
            self._other_call(name, method, node, values)

    def _other_call(self, name: str, method: str, node: ast.Call, values: list[str]) -> None:
        first, last = node.args[0], node.args[-1]
        if name in ("os.system", "os.popen") or name.startswith("subprocess."):
            if isinstance(first, ast.List | ast.Tuple):
                self.commands.append(("env", *map(self._value, first.elts)))
            else:
                self.commands.append(("sh", "-c", values[0]))
        elif method == "chmod" and isinstance(last, ast.Constant) and isinstance(last.value, int):
            path = values[0] if len(values) > 1 else self._receiver(node)
            self.commands.append(("chmod", f"{last.value & 0o7777:o}", path))
        elif method in ("connect", "create_engine"):
            self._database = values[0]
        elif method in ("execute", "executescript") and self._database not in (None, UNKNOWN):
            self.commands.append(("psql", self._database or "", "-c", values[0]))

    def _bind(self, target: ast.expr, value: str) -> None:
        if isinstance(target, ast.Name):
            self._values[target.id] = value

    def _name(self, node: ast.expr) -> str:
        """`shutil.rmtree`, however it was imported."""
        if isinstance(node, ast.Name):
            return self._imported.get(node.id, node.id)
        if isinstance(node, ast.Attribute):
            return f"{self._name(node.value)}.{node.attr}"
        if isinstance(node, ast.Call) and node.args and self._name(node.func) == "__import__":
            return self._value(node.args[0])
        return UNKNOWN

    def _receiver(self, call: ast.Call) -> str:
        return self._value(call.func.value) if isinstance(call.func, ast.Attribute) else UNKNOWN

    def _value(self, node: ast.expr) -> str:
        """The text or path that an expression gives, with UNKNOWN for what cannot be told."""
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id=name):
                return self._values.get(name, UNKNOWN)
            case ast.JoinedStr(values=pieces):
                return "".join(map(self._value, pieces))[:_MAX_VALUE]
            case ast.FormattedValue(value=inner):
                return self._value(inner)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return (self._value(left) + self._value(right))[:_MAX_VALUE]
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return os.path.join(self._value(left), self._value(right))[:_MAX_VALUE]
            case ast.Attribute(value=inner, attr="parent"):
                return _parent(self._value(inner))
            case ast.Subscript(value=mapping, slice=key) if self._name(mapping) == "os.environ":
                return self._environment.get(self._value(key), UNKNOWN)
            case ast.Call():
                return self._result(node)[:_MAX_VALUE]
        return UNKNOWN

    def _result(self, call: ast.Call) -> str:
        name = self._name(call.func)
        method = name.rpartition(".")[2]
        values = [self._value(argument) for argument in call.args]
        if method in ("home", "getcwd", "cwd"):
            return self._environment["HOME" if method == "home" else "PWD"]
        if method in ("mkdtemp", "gettempdir"):
            return f"/tmp/{UNKNOWN}"
        if name in ("os.getenv", "os.environ.get") and values:
            return self._environment.get(values[0], values[1] if len(values) > 1 else UNKNOWN)
        is_function = name.startswith(("os.", "glob.")) or method in ("str", "Path", "PurePath")
        path = os.path.join("", *(values if is_function else [self._receiver(call), *values])) or "."
        if method == "expanduser":
            return self._environment["HOME"] + path[1:] if path.partition("/")[0] == "~" else path
        if method == "dirname":
            return _parent(path)
        if method == "iterdir" or (method == "listdir" and path == "."):
            return os.path.join(path, "*")
        return path if method in (*_KEEP_THE_PATH, "glob") else UNKNOWN


def _parent(path: str) -> str:
    return UNKNOWN if UNKNOWN in path else os.path.join(path, "..")
