"""The user's own modules, other than the script. Each child imports them afresh."""

import argparse
import ast
import contextlib
import functools
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

LIBRARY_FOLDERS = tuple(sysconfig.get_path(it) for it in ("stdlib", "purelib", "platlib"))

# By module and name. A child may still have a value that the driver has since changed back.
_ever_changed: set[tuple[str, str]] = set()


def is_own(module: str, file: object) -> bool:
    if not isinstance(file, str) or not file.endswith(".py") or module.split(".")[0] == "yoke":
        return False
    return not file.startswith(LIBRARY_FOLDERS) and "-packages/" not in file


@functools.cache
def _tree_of(file: str) -> ast.Module:
    try:
        return ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.parse("")


def _imports_in(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            yield node.module


def _files_of(package: str) -> list[str]:
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:
        return []
    if spec is None:
        return []
    folders = spec.submodule_search_locations
    if not folders:
        return [str(spec.origin)] if is_own(package, spec.origin) else []
    own = [folder for folder in folders if is_own(package, f"{folder}/.py")]
    return sorted(str(file) for folder in own for file in Path(folder).rglob("*.py"))


def code_of_imports(modules: Iterable[str]) -> list[str]:
    """Of the own modules among those, or that the script imports anywhere, and so on from them."""
    script = getattr(sys.modules["__main__"], "__file__", None) or ""
    waiting, code = [*modules, *_imports_in(_tree_of(script))], {}
    while waiting:
        package = waiting.pop().partition(".")[0]
        if package not in code and package != "__main__":
            trees = list(map(_tree_of, _files_of(package)))
            code[package] = list(map(ast.dump, trees))
            waiting += [name for tree in trees for name in _imports_in(tree)]
    return [text for _, texts in sorted(code.items()) for text in texts]


@functools.cache
def _literals_of(file: str) -> dict[str, Any]:
    """The globals that importing the file sets to a literal, and to nothing else."""
    top = [it for it in _tree_of(file).body if not isinstance(it, ast.FunctionDef | ast.ClassDef)]
    stored = [
        node.id
        for statement in top
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
    literals = {}
    for statement in top:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            if isinstance(target, ast.Name) and stored.count(target.id) == 1:
                with contextlib.suppress(ValueError, TypeError):
                    literals[target.id] = ast.literal_eval(statement.value)
    return literals


def _is_plain(value: Any, depth: int = 0) -> bool:
    if isinstance(value, argparse.Namespace):
        value = vars(value)
    if type(value) in (dict, list, tuple, set):
        inner = value.items() if isinstance(value, dict) else value
        return depth < 20 and all(_is_plain(it, depth + 1) for it in inner)
    return isinstance(value, None | int | float | str | bytes | PurePath)


def changed_globals() -> dict[tuple[str, str], Any]:
    """Settings that were changed after their module's import, as by `config.SCALE = args.scale`."""
    changed = {}
    for name, module in sorted(sys.modules.copy().items()):
        variables = getattr(module, "__dict__", {})
        if name in ("__main__", "__mp_main__") or not is_own(name, variables.get("__file__")):
            continue
        for variable, literal in _literals_of(variables["__file__"]).items():
            value = variables.get(variable, literal)
            if _is_plain(value) and (value != literal or (name, variable) in _ever_changed):
                changed[name, variable] = value
    _ever_changed.update(changed)
    return changed


def set_globals(changed: dict[tuple[str, str], Any]) -> None:
    for (module, variable), value in changed.items():
        # The job cannot be using a module that this host lacks.
        with contextlib.suppress(ImportError):
            setattr(importlib.import_module(module), variable, value)
