"""Gets the reporters past tox, nox, Hatch and PDM, which make their commands' environment anew."""

import os
import subprocess
from types import ModuleType
from typing import Any, Dict, Mapping

# The reporters' folder, which `_galley_hooks` sets.
KIT = ""


def with_reporters(env: Mapping[str, str]) -> Dict[str, str]:
    ours = os.path.join(KIT, "python")
    others = [folder for folder in env.get("PYTHONPATH", "").split(":") if folder not in ("", ours)]
    return {**env, "PYTHONPATH": ":".join([ours, *others])}


def attach(_launcher: ModuleType) -> None:
    start = subprocess.Popen.__init__

    def start_with_reporters(self: Any, *args: Any, **options: Any) -> None:
        # A test of the launcher itself has a PATH without the reporters.
        if KIT in os.environ.get("PATH", "").split(":"):
            given = options.get("env")
            options["env"] = with_reporters(os.environ if given is None else given)
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_with_reporters  # type: ignore[method-assign]
