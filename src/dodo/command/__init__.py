"""The `dodo` command. It only calls the library."""

from dodo.command.process import main

__all__ = ["main"]
