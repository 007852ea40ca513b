"""The reporter for unittest, and for the runners that build on its results, such as Django's."""

import os
import re
import sys
from typing import Any, Callable, Dict, List, Optional, Tuple

from _galley_report import Report, Request, hide_reporters

# Unittest leaves the frames of a module with this name out of its tracebacks.
__unittest = True

STATUSES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
}


def file_of(module: str) -> Optional[str]:
    file: Optional[str] = getattr(sys.modules.get(module), "__file__", None)
    if file:
        return os.path.abspath(file)
    # A module that did not load is not in `sys.modules`.
    for folder in sys.path:
        for ending in (".py", "/__init__.py"):
            file = os.path.abspath(os.path.join(folder, module.replace(".", "/") + ending))
            if os.path.isfile(file):
                return file
    return None


def place_of(test: Any) -> Tuple[Optional[str], List[str]]:
    """The file of a test, and its class and name. A module that did not load, or was skipped, has only a file."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":
        file = file_of(test._testMethodName)
        return file, [] if file else [test._testMethodName]
    if hasattr(test, "_dt_test"):
        return test._dt_test.filename and os.path.abspath(test._dt_test.filename), [test.id()]
    fixture = re.fullmatch(r"(\w+) \((.+)\)", test.id())
    if fixture and kind.__name__ == "_ErrorHolder":
        method, owner = fixture.groups()
        module, _, name = owner.rpartition(".")
        return (file_of(owner), [method]) if "Module" in method else (file_of(module), [name, method])
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    if test.id().startswith(prefix):
        return file_of(kind.__module__), [kind.__qualname__, test.id()[len(prefix) :]]
    return None, [test.id()]


class Observer:
    """Hears what one result object is told."""

    def __init__(self, result: Any) -> None:
        self.result = result
        self.report = Report("unittest")
        # A test may be told of more than once: for its subtests, its body and its teardown.
        self.running: Dict[int, Tuple[str, str]] = {}
        self.originals: Dict[str, Callable[..., Any]] = {}
        result.failfast = Request().stops_at_first_failure
        for method in STATUSES:
            self.listen(method, self.on_outcome)
        self.listen("startTest", self.on_start)
        self.listen("stopTest", self.on_stop)

    def listen(self, method: str, listener: Callable[..., None]) -> None:
        original = self.originals[method] = getattr(self.result, method)

        def call_both(*args: Any, **options: Any) -> Any:
            answer = original(*args, **options)
            listener(method, *args, *options.values())
            return answer

        setattr(self.result, method, call_both)

    def end(self) -> None:
        vars(self.result).update(self.originals)
        self.report.end()

    def on_start(self, _method: str, test: Any) -> None:
        self.running[id(test)] = ("skipped", "")

    def on_outcome(self, method: str, test: Any, *details: Any) -> None:
        is_sound_subtest = method == "addSubTest" and details[-1] is None
        is_skipped_subtest = method == "addSkip" and type(test).__name__ == "_SubTest"
        if is_sound_subtest or is_skipped_subtest:
            return
        status = STATUSES[method]
        message = self.result._exc_info_to_string(details[-1], test) if status == "failed" and details else ""
        earlier_status, earlier_message = self.running.get(id(test), ("", ""))
        if not earlier_status:
            self.record(test, status, message)
        elif status == "failed" or earlier_status != "failed":
            self.running[id(test)] = (status, earlier_message + message)

    def on_stop(self, _method: str, test: Any) -> None:
        if id(test) in self.running:
            self.record(test, *self.running.pop(id(test)))

    def record(self, test: Any, status: str, message: str) -> None:
        did_not_load = status == "failed" and type(test).__module__ == "unittest.loader"
        self.report.add(*place_of(test), "unloaded" if did_not_load else status, message)


def attach(unittest: Any) -> None:
    call_suite = unittest.BaseTestSuite.__call__
    names_of = unittest.TestLoader.getTestCaseNames
    discover = unittest.TestLoader.discover
    hidden: Dict[str, str] = {}
    request = Request()

    def call_observed_suite(suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        """Every runner calls its outermost suite, though not every one tells the result that a run starts."""
        if Report.is_any_open or not isinstance(result, unittest.TestResult):
            return call_suite(suite, result, *args, **options)
        observer = Observer(result)
        answer = call_suite(suite, result, *args, **options)
        observer.end()
        os.environ.update(hidden)
        return answer

    def wanted_names_of(loader: Any, case: type) -> List[str]:
        names: List[str] = names_of(loader, case)
        if Report.is_any_open or not request.is_narrow():
            return names
        return [name for name in names if request.wants(file_of(case.__module__), name)]

    def discover_unnoticed(*args: Any, **options: Any) -> Any:
        # A test's module may take a copy of the environment as it loads.
        hidden.update(hide_reporters())
        return discover(*args, **options)

    unittest.BaseTestSuite.__call__ = call_observed_suite
    unittest.TestLoader.getTestCaseNames = wanted_names_of
    unittest.TestLoader.discover = discover_unnoticed
