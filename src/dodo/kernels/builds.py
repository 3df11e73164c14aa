"""A kernel's machine code comes from the cache, or else from compilers that run as processes of their own.

While a run waits for one kernel, other cores compile those that it has imported and is likely to need next.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from dodo.kernels.cache import CodeCache
from dodo.kernels.linking import MachineCode, link
from dodo.resources.machine import cores

log = logging.getLogger("dodo")
_MOST_COMPILERS = 4
_IDLE_SECONDS = 5  # for which a compiler waits for more work, since starting another takes about as long


class Build(NamedTuple):
    """One kernel, for one of its signatures."""

    kernel: Any
    variant: int

    @property
    def name(self) -> str:
        return f"{self.kernel.__module__}.{self.kernel.__name__}.{self.variant}"

    @property
    def source_size(self) -> int:
        """The bytes of the kernel's module, which has most of what it calls."""
        return os.path.getsize(self.kernel.function.__code__.co_filename)


class Builds:
    """The builds of all the kernels that this process has imported. Any thread may ask for one."""

    def __init__(self) -> None:
        self.declared: dict[str, Build] = {}
        self._waiting: list[Build] = []  # the last is compiled first
        self._results: dict[Build, Future[MachineCode | None]] = {}
        self._loaded: dict[Build, Callable[[tuple[Any, ...]], Any]] = {}
        self._changed, self._compilers = threading.Condition(), 0
        self._linking = threading.Lock()

    @cached_property
    def cache(self) -> CodeCache:
        return CodeCache()

    def declare(self, builds: list[Build]) -> None:
        self.declared |= {build.name: build for build in builds}

    def load(self, build: Build) -> Callable[[tuple[Any, ...]], Any]:
        """Return a function that runs a build on a tuple of arguments."""
        code = self.cache.read(build.name)
        if code is None:
            if not self._results:
                log.info("compiling for this machine, once; dodo compile does that ahead for all commands")
            likely = [
                one for one in [*self.declared.values()] if not one.variant and one.name not in self.cache
            ]
            code = self.compile([*likely, build])[-1].result()
        with self._linking:  # no symbol may be linked twice
            if build not in self._loaded:
                self._loaded[build] = (code and link(code)) or self._compiled_here(build)
            return self._loaded[build]

    def _compiled_here(self, build: Build) -> Callable[[tuple[Any, ...]], Any]:
        # Numba's own way is slower to start, and works wherever Numba does.
        log.warning(f"compiling {build.kernel.__name__} for this run alone, since it could not be done apart")
        from dodo.kernels.compiler import compiled_here

        function = compiled_here(build.kernel)
        return lambda arguments: function(*arguments)

    def compile(self, builds: Iterable[Build]) -> list[Future[MachineCode | None]]:
        """Have builds compiled and cached, the last first. A result is None if its compiler failed."""
        with self._changed:
            builds = [*builds]
            self._waiting += [build for build in dict.fromkeys(builds) if build not in self._results]
            # Compilers end together if the large kernels go first.
            self._waiting.sort(key=lambda build: (build == builds[-1], build.source_size))
            while self._compilers < min(cores(), _MOST_COMPILERS, len(self._waiting)):
                self._compilers += 1
                threading.Thread(target=self._serve, name="dodo-compiler", daemon=True).start()
            self._changed.notify_all()
            return [self._results.setdefault(build, Future()) for build in builds]

    def _serve(self) -> None:
        """Hand the builds that wait to one compiler. It ends when its input is closed, as by our own end."""
        compiler = None
        with suppress(OSError, TypeError):  # an embedded Python may have no program to start
            compiler = subprocess.Popen(
                [sys.executable, "-P", "-m", "dodo.kernels.compiler"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is for the run to handle
            )  # fmt: skip
        while build := self._next():
            code = None
            if compiler and compiler.stdin and compiler.stdout:
                with suppress(OSError, EOFError, pickle.UnpicklingError):
                    os.write(compiler.stdin.fileno(), f"{build.name}\n".encode())
                    code = pickle.load(compiler.stdout)
            if code is not None:
                self.cache.write(build.name, code)
            self._results[build].set_result(code)
        if compiler:
            compiler.communicate()

    def _next(self) -> Build | None:
        with self._changed:
            if self._changed.wait_for(lambda: self._waiting, _IDLE_SECONDS):
                return self._waiting.pop()
            self._compilers -= 1
            return None


BUILDS = Builds()
