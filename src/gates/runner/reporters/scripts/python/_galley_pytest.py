"""The reporter for pytest. It names no type of pytest's, so that it loads with any version."""

import os
from typing import Any, Dict, List, Optional, Tuple

from _galley_report import Report, Request

NO_TESTS_COLLECTED = 5


class Plugin:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.report = Report("pytest")
        self.request = Request()
        # The worst that each running test has done so far, in its set-up, call, subtests or teardown.
        self.running: Dict[str, Tuple[str, str]] = {}
        self.collected_files: Dict[str, str] = {}

    def pytest_configure(self) -> None:
        option = self.config.option
        # One failure must not hide the tests after it.
        option.maxfail = int(self.request.stops_at_first_failure)
        option.continue_on_collection_errors = True
        if self.request.is_narrow():
            option.ignore = [*(option.ignore or []), *self.request.skipped_files]
        if self.request.tests and hasattr(option, "dist"):
            # The workers of xdist take longer to start than a few tests to run, and would not know the names.
            option.dist, option.numprocesses, option.tx = "no", 0, []
        if self.request.mutants:
            from _galley_trials import Trials

            self.config.pluginmanager.register(Trials(self.request, self), "galley-trials")

    def pytest_collection_modifyitems(self, items: List[Any]) -> None:
        for item in items:
            self.collected_files[item.nodeid] = str(getattr(item, "path", None) or item.fspath)
        if self.request.is_narrow():
            items[:] = [item for item in items if self.is_wanted(item.nodeid)]

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            status = "unloaded" if report.failed else "skipped"
            self.report.add(*self.place_of(report.nodeid), status, report.longreprtext)

    def pytest_runtest_logreport(self, report: Any) -> None:
        # A test has not passed until its body has, which `--setup-only` never runs.
        status, message = self.running.get(report.nodeid, ("skipped", ""))
        is_body = report.when == "call" and not hasattr(report, "context")
        if report.outcome == "rerun":
            status, message = "flaky", ""
        elif report.failed:
            status, message = "failed", message + report.longreprtext
        elif status == "skipped" and is_body and report.passed and not hasattr(report, "wasxfail"):
            status = "passed"
        self.running[report.nodeid] = (status, message)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        # A test that is to be retried finishes more than once.
        if nodeid in self.running and self.running[nodeid][0] != "flaky":
            self.report.add(*self.place_of(nodeid), *self.running.pop(nodeid))

    def pytest_sessionfinish(self, session: Any) -> None:
        for nodeid, (status, message) in self.running.items():
            if status in ("flaky", "failed"):
                self.report.add(*self.place_of(nodeid), status, message)
            else:
                self.report.add(*self.place_of(nodeid), "unfinished")
        # The tests that are asked for may be those of the check's next command.
        if self.request.is_narrow() and session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = 0

    def is_wanted(self, nodeid: str) -> bool:
        file, path = self.place_of(nodeid)
        return not path or self.request.wants(file, path[-1].partition("[")[0])

    def place_of(self, nodeid: str) -> Tuple[Optional[str], List[str]]:
        """The file of a node, and the classes and name within it."""
        before_case, bracket, case = nodeid.partition("::")[2].partition("[")
        path = [part for part in before_case.split("::") if part not in ("", "()")]
        if path:
            path[-1] += bracket + case
        root = getattr(self.config, "rootpath", None) or self.config.rootdir
        # A node's id does not hold the path of a file outside the root folder.
        file = self.collected_files.get(nodeid) or os.path.join(str(root), nodeid.partition("::")[0])
        return os.path.normpath(file), path


def attach(module: Any) -> None:
    get_config = module.get_config

    def get_config_with_reporter(*args: Any, **options: Any) -> Any:
        config = get_config(*args, **options)
        if not Report.is_any_open:
            plugin = Plugin(config)
            config.pluginmanager.register(plugin, "galley")
            config.add_cleanup(plugin.report.end)
        return config

    module.get_config = get_config_with_reporter
