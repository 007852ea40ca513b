"""Waits for a test runner to be imported, and then attaches its reporter. It runs in each Python process of a check."""

import os
import sys

# Importing `typing` would slow the start of every process.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Optional

    # The folder of these files, which `sitecustomize` gives.
    FOLDER = ""

# For each module that is waited for, the one whose `attach` is called with it.
ATTACHED = {
    "_pytest.config": "_galley_pytest",
    "unittest": "_galley_unittest",
    "hatch": "_galley_launchers",
    "nox": "_galley_launchers",
    "pdm": "_galley_launchers",
    "tox": "_galley_launchers",
}


class Finder:
    """Serves Galley's modules without a place on `sys.path`, and notices when one in `ATTACHED` has been loaded."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Optional[ModuleSpec]":
        if name.startswith("_galley_"):
            from importlib.machinery import ModuleSpec

            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name not in ATTACHED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = AttachingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        with open(os.path.join(FOLDER, module.__name__ + ".py"), "rb") as file:
            code = compile(file.read(), "<galley>", "exec")
        exec(code, vars(module))  # noqa: S102
        vars(module)["KIT"] = os.path.dirname(FOLDER)


class AttachingLoader:
    """Stands in for a module's loader, until the module is loaded."""

    def __init__(self, loader: "Any") -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        __import__(ATTACHED[module.__name__]).attach(module)


def import_hidden_sitecustomize() -> None:
    """Imports the project's or the system's own `sitecustomize`, which Galley's stands in front of."""
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
sys.meta_path.insert(0, Finder())
import_hidden_sitecustomize()
