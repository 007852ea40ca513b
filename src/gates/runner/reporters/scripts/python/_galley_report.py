"""The file in which one run of a runner reports, and what Galley asks of that run."""

import json
import os
from typing import Dict, List, Optional, Sequence

# The reporters' folder, which `_galley_hooks` sets.
KIT = ""


def hide_reporters() -> Dict[str, str]:
    """Leaves the environment as the tests would have it without Galley. Returns the old values of what it changed."""
    cleaned = {}
    for name in ("PATH", "PYTHONPATH"):
        folders = os.environ.get(name, "").split(":")
        cleaned[name] = ":".join(folder for folder in folders if not folder.startswith(KIT))
    options = {"NODE_OPTIONS": f'--require "{KIT}/node/preload.cjs"', "RUBYOPT": f"-r{KIT}/ruby/preload.rb"}
    for name, option in options.items():
        cleaned[name] = os.environ.get(name, "").replace(option, "").strip()

    before = {name: os.environ[name] for name in cleaned if KIT in os.environ.get(name, "")}
    for name in before:
        if cleaned[name]:
            os.environ[name] = cleaned[name]
        else:
            del os.environ[name]
    return before


def requested(name: str) -> List[str]:
    with open(os.path.join(KIT, "request", name), encoding="utf-8") as file:
        return [line for line in file.read().split("\n") if line]


def mark(name: str) -> None:
    """Tells Galley something about the mutants."""
    os.close(os.open(os.path.join(KIT, "state", name), os.O_WRONLY | os.O_CREAT, 0o644))


class Request:
    """The part of the tests that Galley needs."""

    def __init__(self) -> None:
        self.skipped_files = set(requested("skipped-files"))
        self.tests = set(requested("tests"))
        self.stops_at_first_failure = bool(requested("stop"))
        # The mutants to try inside this run, and the time at which to stop that.
        self.deadline_ms, *self.mutants = [int(line) for line in requested("trials")] or [0]

    def is_narrow(self) -> bool:
        return bool(self.skipped_files or self.tests)

    def wants(self, file: Optional[str], name: str) -> bool:
        return file not in self.skipped_files and (not self.tests or name in self.tests)


class Report:
    """The report of one run. It writes through a descriptor, since tests may replace `open` or the file system."""

    # While one is open, any other run in this process was started by a test.
    is_any_open = False

    def __init__(self, runner: str) -> None:
        Report.is_any_open = True
        self.hidden = hide_reporters()
        self.write_bytes = os.write
        self.encode = json.JSONEncoder().encode
        path = os.path.join(KIT, "state", f"{runner}.{os.urandom(8).hex()}.events")
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)

    def add(self, file: Optional[str], path: Sequence[str], status: str, message: str = "") -> None:
        """Records a result. `path` is the classes and then the test's name, or empty for a whole file."""
        if len(message) > 8000:
            message = message[:4000] + "\n" + message[-4000:]
        self.write({"event": "function", "file": file, "path": list(path), "status": status, "message": message})

    def end(self) -> None:
        self.write({"event": "end"})
        os.close(self.descriptor)
        os.environ.update(self.hidden)
        Report.is_any_open = False

    def write(self, event: Dict[str, object]) -> None:
        self.write_bytes(self.descriptor, (self.encode(event) + "\n").encode())
