"""A stop flag lets another thread end a long kernel early."""

import numpy as np


class StoppedError(Exception):
    """The task gave up, because its stop flag was raised."""


class StopFlag:
    """A flag that kernels can poll."""

    def __init__(self) -> None:
        self.cell = np.zeros(1, np.uint8)

    def set(self) -> None:
        self.cell[0] = 1

    def is_set(self) -> bool:
        return bool(self.cell[0])

    def check(self) -> None:
        if self.is_set():
            raise StoppedError
