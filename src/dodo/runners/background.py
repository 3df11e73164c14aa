"""A runner works in the background, so that results can be written while the search goes on."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Self

from dodo.kernels.stop import StopFlag
from dodo.ledger.ledger import Ledger

_POLL_SECONDS = 0.1


class BackgroundRun:
    """A runner on a thread of its own, for the length of a `with` block.

    The time limit, a full ledger and the first Ctrl-C stop the search, and let the block go on to write what
    was found.
    """

    def __init__(self, runner: Callable[[StopFlag], None], ledger: Ledger, seconds: float | None) -> None:
        self._runner, self._ledger = runner, ledger
        self._stop = StopFlag()
        self._thread = threading.Thread(target=self._run, name="dodo-runner", daemon=True)
        self._timer = threading.Timer(
            min(threading.TIMEOUT_MAX, 1e9 if seconds is None else seconds), self._stop.set
        )
        self._timer.daemon = True
        self._error: BaseException | None = None
        self.interrupted = False

    def __enter__(self) -> Self:
        on_main_thread = threading.current_thread() is threading.main_thread()
        # These would raise KeyboardInterrupt. A signal that the caller handles in its own way is left alone.
        self._signals = [
            number
            for number in signal.valid_signals()
            if on_main_thread and signal.getsignal(number) is signal.default_int_handler
        ]
        for number in self._signals:
            signal.signal(number, self._interrupt)
        self._ledger.when_full = self._stop.set
        self._timer.start()
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._timer.cancel()
        try:
            self._join()
            self._timer.join()
        finally:
            for number in self._signals:
                signal.signal(number, signal.default_int_handler)

    def _join(self) -> None:
        while self._thread.is_alive():  # on Windows, a wait without a timeout ignores Ctrl-C
            self._thread.join(_POLL_SECONDS)

    def wait(self) -> None:
        """Wait until the runner has ended, and raise what it raised."""
        self._join()
        if self._error is not None:
            raise self._error

    def wait_until(self, condition: Callable[[], bool]) -> None:
        """Wait until the condition is true or the runner has ended."""
        while self._thread.is_alive() and not condition():
            self._thread.join(0.005)
        if not condition():
            self.wait()

    def _run(self) -> None:
        try:
            self._runner(self._stop)
        except BaseException as error:
            self._error = error
        finally:
            self._ledger.close()

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
        self._stop.set()
