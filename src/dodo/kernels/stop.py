"""A stop flag lets another thread end a long kernel early."""

import numpy as np


class StoppedError(Exception):
    """The task gave up, because its stop flag was raised."""


class StopFlag:
    """Any thread can set this flag. Kernels poll `cell[0]`, and their callers then call `check`."""

    def __init__(self) -> None:
        self.cell = np.zeros(1, np.uint8)

    def set(self) -> None:
        self.cell[0] = 1

    def is_set(self) -> bool:
        return bool(self.cell[0])

    def check(self) -> None:
        """Raise `StoppedError` if the flag is set, since a kernel that saw it left its work unfinished."""
        if self.is_set():
            raise StoppedError
