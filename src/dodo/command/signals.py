"""Ctrl-C, SIGTERM and SIGHUP all end the command in the same way, and at once."""

import os
import signal
import socket
import threading
import time

from dodo.caller import STOP_SIGNALS

INTERRUPTED = 130
_GRACE_SECONDS = 0.4


def handle_signals() -> None:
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
