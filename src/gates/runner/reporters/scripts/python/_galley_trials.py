"""Tries mutants inside a run of pytest, each in a fork that is made before any test has run.

So no state of one trial is in the memory of the next. A mutant that is reached before the fork, as when a module loads,
gets no verdict here. Nor does one whose verdict is in doubt. Galley gives those a run of their own.
"""

import contextlib
import json
import os
import select
import signal
import sys
import threading
import time
from typing import Any, Dict, List, NamedTuple, Optional

from _galley_report import Request, mark

# A test hangs once it takes this many times as long as without a mutant, plus the grace.
TIME_FACTOR = 3
GRACE_SECONDS = 1


class Passed(NamedTuple):
    """A test that passed with no mutant on."""

    nodeid: str
    seconds: float
    reached: List[int]


class Step(NamedTuple):
    """A run of one test, with the mutant that is on and the result that is expected."""

    test: Passed
    mutant: Optional[int]
    passes: bool = True


def switches() -> Dict[int, bool]:
    """The answers that the switches remember, by the number of their mutant."""
    answers: Dict[int, bool] = vars(sys).setdefault("_galley_switches", {})
    return answers


class Trials:
    """The plugin. It notes what each test of the real run reaches, and then has its fork try the mutants."""

    def __init__(self, request: Request, reporter: Any) -> None:
        self.request = request
        self.reporter = reporter
        self.passed: List[Passed] = []
        self.is_passing = True
        self.seconds = 0.0
        self.slowest_setup = 0.0
        self.fork: Optional[int] = None

    def pytest_runtestloop(self, session: Any) -> None:
        # A fork has none of the other threads.
        if threading.active_count() > 1:
            return
        mark("trials")
        # Each fork would print again what is waiting to be printed.
        if sys.__stdout__:
            sys.__stdout__.flush()
        from_parent, self.to_fork = os.pipe()
        self.fork = os.fork()
        if self.fork == 0:
            try:
                os.close(self.to_fork)
                self.try_mutants(session, from_parent)
            finally:
                os._exit(0)
        os.close(from_parent)

    def pytest_runtest_logstart(self) -> None:
        self.is_passing = True
        self.seconds = 0.0
        if self.fork:
            switches().clear()

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.is_passing = self.is_passing and report.passed
        self.seconds += report.duration
        if report.when == "setup":
            self.slowest_setup = max(self.slowest_setup, report.duration)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if self.fork and self.is_passing and switches():
            self.passed.append(Passed(nodeid, self.seconds, list(switches())))

    def pytest_sessionfinish(self) -> None:
        if not self.fork:
            return
        # A test may have closed the pipe, or waited for the fork.
        with contextlib.suppress(OSError):
            with os.fdopen(self.to_fork, "w") as pipe:
                pipe.write(json.dumps([self.slowest_setup, self.passed]) + "\n")
            os.waitpid(self.fork, 0)

    def try_mutants(self, session: Any, from_parent: int) -> None:
        """Waits for the real run to end, and gives each mutant the tests that reached it there."""
        self.slowest_setup, passed = json.loads(os.fdopen(from_parent).readline())
        passed = [Passed(*test) for test in passed]
        session.config.pluginmanager.unregister(self.reporter)
        session.config.option.tbstyle = "native"
        self.items = {item.nodeid: item for item in session.items}
        mutants = [mutant for mutant in self.request.mutants if mutant not in switches()]
        switches().update(dict.fromkeys(mutants, False))
        failures = []
        for mutant in mutants:
            steps = [Step(test, mutant) for test in passed if mutant in test.reached]
            if steps and time.time() * 1000 < self.request.deadline_ms:
                count = self.count_as_expected(steps)
                if count == len(steps):
                    mark(f"survived-{mutant}")
                else:
                    failures.append(Step(steps[count].test, mutant, passes=False))
        self.confirm(failures)

    def confirm(self, failures: List[Step]) -> None:
        """A test may have failed for want of another, or over a file that an earlier trial left. So it has to pass with
        no mutant, and then fail again. One fork does for as many as go that way."""
        while failures:
            steps = [step for failure in failures for step in (Step(failure.test, None), failure)]
            confirmed = self.count_as_expected(steps, keeps_fixtures=False) // 2
            if confirmed < len(failures) and self.is_confirmed_alone(failures[confirmed]):
                mark(f"noticed-{failures[confirmed].mutant}")
            for failure in failures[:confirmed]:
                mark(f"noticed-{failure.mutant}")
            failures = failures[confirmed + 1 :]

    def is_confirmed_alone(self, failure: Step) -> bool:
        """The same with a fork for each step, for a mutant that hangs, crashes or acts only the first time."""
        if not self.count_as_expected([Step(failure.test, None)]):
            return False
        return not self.count_as_expected([Step(failure.test, failure.mutant)])

    def count_as_expected(self, steps: List[Step], keeps_fixtures: bool = True) -> int:
        """Takes the steps in a new fork, and counts them up to the first that crashes, hangs or goes otherwise."""
        from_child, to_parent = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                os.setpgid(0, 0)
                self.take(steps, keeps_fixtures, to_parent)
            finally:
                os._exit(0)
        os.close(to_parent)
        try:
            for count, step in enumerate(steps):
                # Any test may be the first to need a slow fixture.
                limit = (step.test.seconds + self.slowest_setup) * TIME_FACTOR + GRACE_SECONDS
                if not select.select([from_child], [], [], limit)[0] or not os.read(from_child, 1):
                    return count
            return len(steps)
        finally:
            os.close(from_child)
            os.kill(child, signal.SIGKILL)
            with contextlib.suppress(OSError):
                os.killpg(child, signal.SIGKILL)
            os.waitpid(child, 0)

    def take(self, steps: List[Step], keeps_fixtures: bool, to_parent: int) -> None:
        """Writes a byte for each step that goes as expected."""
        write = os.write
        all_off = dict(switches())
        items = [self.items[step.test.nodeid] for step in steps]
        for step, item, next_item in zip(steps, items, [*items[1:], None]):
            switches().update(all_off)
            if step.mutant is not None:
                switches()[step.mutant] = True
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item if keeps_fixtures else None)
            if self.is_passing != step.passes:
                # Pytest has kept the fixtures that the next test shares.
                item.session._setupstate.teardown_exact(None)
                return
            write(to_parent, b".")
