"""The command's process, which turns errors, log records and signals into messages and exit codes."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import NoReturn

import click

from dodo.command.commands import STOPPED, commands
from dodo.errors import InputError, ReadingStopped
from dodo.notation.names import printable
from dodo.option_names import as_command
from dodo.passwords import without_passwords

FAILED = 2

INTERRUPTED = 130
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_GRACE_SECONDS = 0.4


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def _say(message: str) -> None:
    with suppress(OSError):
        print("dodo:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def run(arguments: Sequence[str]) -> int:
    """Run the command with these arguments, and return its exit code."""
    logger, handler = logging.getLogger("dodo"), _Messages()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with as_command(), commands.make_context("dodo", list(arguments)) as context:
            return int(commands.invoke(context))
    except click.exceptions.Exit as end:
        return end.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.UsageError as error:
        message = error.format_message()
        for argument in arguments:
            message = message.replace(argument, without_passwords(argument))
        _say(f"{message} See '{error.ctx.command_path if error.ctx else 'dodo'} --help'.")
    except ReadingStopped as error:
        _say(str(error))
        return STOPPED
    except InputError as error:
        _say(str(error))
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError:
        _say("out of memory; choose fewer columns or rows with --columns or --where")
    except Exception:  # Python's own exit code would be 1, which says that a rule fails
        trace = reduce(without_passwords, filter(None, arguments), traceback.format_exc())
        _say(f"this is a fault in dodo; please report it with the text below\n{trace}")
    finally:
        logger.removeHandler(handler)
    return FAILED


def _fill_closed_streams() -> None:
    """Stand in for standard streams that are closed, whose numbers other files would otherwise get.

    The stand-in for standard output refuses writes, so that lost results are an error.
    """
    for name, mode, access in (
        ("stdin", "r", os.O_RDONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def main() -> NoReturn:
    gc.set_threshold(200_000)  # importing Numba makes many objects and no garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's would spin while the rest is imported
    _fill_closed_streams()
    _handle_signals()
    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # After a stop, a worker may still be inside the compiler, which does not survive an orderly shutdown.
    os._exit(code)


def _handle_signals() -> None:
    """Make each signal raise KeyboardInterrupt, and end the process if the main thread cannot notice.

    Python runs a handler only between two of its own steps, and never during a blocked read or a long call
    into a library. But it tells a socket at once.
    """
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    listener, speaker = socket.socketpair()
    speaker.setblocking(False)
    signal.set_wakeup_fd(speaker.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=(listener, speaker), name="dodo-signals", daemon=True).start()


def _watch(listener: socket.socket, speaker: socket.socket) -> None:
    with listener, speaker:
        while True:
            number = listener.recv(1)[0]
            # A search sets its own handler, and then takes the time to write what it has found.
            if number in STOP_SIGNALS and signal.getsignal(number) is signal.default_int_handler:
                time.sleep(_GRACE_SECONDS)
                os._exit(INTERRUPTED)
