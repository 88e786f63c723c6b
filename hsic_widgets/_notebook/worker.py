"""Runs steps one at a time, on a thread that lives only while there is work, or on the caller's."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._work import listening

SLOW_SECONDS = 0.35
"""Work that ends sooner than this shows no progress."""
REPORT_SECONDS = 0.1


class Unwanted(BaseException):
    """Raised inside work whose result is no longer wanted."""


class Progress(NamedTuple):
    title: str
    share: float | None


@dataclass(frozen=True)
class Step:
    """A piece of work. Only `work` runs outside the lock, and an unwanted step's result is thrown away.

    A step with `patience` first waits that many seconds to see whether it is still wanted.
    """

    title: str
    work: Callable[[], Any]
    wanted: Callable[[], bool]
    done: Callable[[Any], None]
    failed: Callable[[Exception], None]
    patience: float = 0.0


class Worker:
    """Asks `plan` for the next step until there is none. After each event it calls `changed`, locked."""

    def __init__(
        self, plan: Callable[[], Step | None], changed: Callable[[], None], synchronous: bool
    ) -> None:
        self.lock = threading.Condition()
        self.synchronous = synchronous
        self._plan, self._changed = plan, changed
        self._runner: threading.Thread | None = None
        self._step: Step | None = None
        self._progress: Progress | None = None

    @property
    def progress(self) -> Progress | None:
        """The progress of a step that has proved slow and is still wanted."""
        return self._progress if self._step is not None and self._step.wanted() else None

    def wake(self) -> None:
        """Do whatever `plan` now asks for."""
        with self.lock:
            self.lock.notify_all()
            if self._runner is not None:
                return
            if not self.synchronous:
                self._runner = threading.Thread(target=self._drain, name="hsic_widgets", daemon=True)
                self._runner.start()
                return
            self._runner = threading.current_thread()
        self._drain()

    def wait(self, until: Callable[[], bool], timeout: float | None = None) -> bool:
        """Wait until `until` holds or no work is left. An observer cannot wait for its own step."""
        with self.lock:
            if self._runner is threading.current_thread():
                return False
            return self.lock.wait_for(lambda: self._runner is None or until(), timeout)

    def _drain(self) -> None:
        try:
            while True:
                with self.lock:
                    self._step = step = self._plan()
                    if step is None:
                        self._runner = None
                        self.lock.notify_all()
                        return
                self._run(step)
        except BaseException:
            with self.lock:
                self._runner = self._step = None
                self.lock.notify_all()
            raise

    def _run(self, step: Step) -> None:
        if step.patience and not self.synchronous:
            with self.lock:
                if self.lock.wait_for(lambda: not step.wanted(), step.patience):
                    return
        due, share = time.monotonic() + SLOW_SECONDS, None

        def report() -> None:
            with self.lock:
                if self._step is step:
                    self._progress = Progress(step.title, share)
                    self._changed()

        def listen(_stage: str, done: int, total: int) -> None:
            nonlocal due, share
            if not step.wanted():
                raise Unwanted
            share = done / max(total, 1)
            if time.monotonic() >= due:
                due = time.monotonic() + REPORT_SECONDS
                report()

        # Some slow work, such as an import, never reports.
        alarm = threading.Timer(SLOW_SECONDS, report)
        if not self.synchronous:
            alarm.start()
        finish: Callable[[Any], None] | None = None
        try:
            with listening(listen):
                result, finish = step.work(), step.done
        except Unwanted:
            pass
        except Exception as error:  # noqa: BLE001 - on a thread it would reach only the log console.
            result, finish = error, step.failed
        finally:
            alarm.cancel()
            with self.lock:
                self._step = self._progress = None
                if finish is not None and step.wanted():
                    finish(result)
                self._changed()
                self.lock.notify_all()
