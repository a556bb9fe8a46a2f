"""Finding the modules that a user names, without opening their folder to any other import."""

import ast
import hashlib
import pkgutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

CONSENT = "if you trust its files, give --import-algorithms, or in Python import_algorithms=True"
_OURS = "baselines", "hetero_mazes"
_LIBRARY_FOLDERS = {Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")}


class _NamedModules:
    """Finds only the modules in `folders`. It is asked last, so it hides nothing installed."""

    def __init__(self) -> None:
        self.folders: dict[str, Path] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        folder = self.folders.get(name)
        return PathFinder.find_spec(name, [str(folder)]) if folder else None


_FINDER = _NamedModules()


def import_named(name: str, kind: str) -> Any:
    """What `module:attribute` names, from an installed package or from the current folder.

    There, the module may import its neighbours by name, and no other file can be imported.
    """
    module, here = name.partition(":")[0], Path.cwd()
    if not all(part.isidentifier() for part in name.replace(":", ".", 1).split(".")):
        raise ValueError(f"{name!r} cannot name the {kind}; write it like my_module:MyClass")
    if (package := module.partition(".")[0]) in _FINDER.folders or not _is_importable(package):
        neighbours = (file.relative_to(here).parts[0] for file in _sources(module, here))
        _FINDER.folders |= {each.removesuffix(".py"): here for each in neighbours}
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)
    try:
        return pkgutil.resolve_name(name)
    except (ModuleNotFoundError, AttributeError) as error:
        if isinstance(error, AttributeError) and module not in sys.modules:
            raise  # a bug in the module itself
        raise ValueError(f"cannot import the {kind} {name!r}: {error}") from error


def already_imported(name: str) -> Any:
    """The class `module:Name` if this program has imported it, or `None`. Looking runs no code."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for attribute in path.split("."):
        found = getattr(found, "__dict__", {}).get(attribute)
    return found if isinstance(found, type) else None


def _is_importable(package: str) -> bool:
    return package in sys.modules or find_spec(package) is not None


def code_hash(names: Iterable[str]) -> str | None:
    """A hash of the users' source behind these `module:attribute` names, if there is any."""
    files: list[Path] = []
    for module in sorted({name.partition(":")[0] for name in names if ":" in name}):
        if root := _root_of(module):
            files += _sources(module, root)
    texts = [file.read_bytes().replace(b"\r\n", b"\n") for file in files]
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:12] if files else None


def _root_of(module: str) -> Path | None:
    """The folder from which `module` was imported."""
    loaded = sys.modules.get(module)
    spec = getattr(loaded, "__spec__", None) if loaded else find_spec(module)
    if module == "__main__" or not (spec and spec.has_location and spec.origin):
        return None
    parents = Path(spec.origin).parents
    depth = module.count(".") + (spec.submodule_search_locations is not None)
    return parents[min(depth, len(parents) - 1)]


def _sources(module: str, root: Path) -> list[Path]:
    """The files under `root` that importing `module` may run. Other libraries are not followed."""
    files: dict[Path, None] = {}
    waiting, package = [module], module.partition(".")[0]
    while waiting:
        parts = waiting.pop().split(".")
        if parts[0] in _OURS or (root in _LIBRARY_FOLDERS and parts[0] != package):
            continue
        for length in range(1, len(parts) + 1):
            stem = root.joinpath(*parts[:length])
            for file in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
                if file not in files and file.is_file():
                    files[file] = None
                    inside = ".".join(file.parent.relative_to(root).parts)
                    waiting += _imported_by(file.read_bytes(), inside)
    return sorted(files)


@lru_cache(maxsize=1024)
def _imported_by(source: bytes, package: str) -> list[str]:
    try:
        return list(_names_imported(ast.parse(source), package))
    except (SyntaxError, ImportError):  # importing it will say so
        return []


def _names_imported(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
