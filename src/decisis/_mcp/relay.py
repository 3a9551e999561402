"""Ending the server on a signal. The SDK waits for its thread that reads stdin, which only an end of input wakes."""

import os
import signal
import threading
from contextlib import suppress


def end_input_on_interrupt() -> None:
    """Passes stdin through a pipe of our own, which an interrupt closes as if the client had."""
    source, (reading, writing), null = os.dup(0), os.pipe(), os.open(os.devnull, os.O_WRONLY)
    os.dup2(reading, 0)
    os.close(reading)

    def hang_up(*_: object) -> None:
        os.dup2(null, writing, inheritable=False)  # Unlike closing, this is safe to repeat, and to write after.

    def relay() -> None:
        with suppress(OSError):
            while data := os.read(source, 2**16):
                while data:
                    data = data[os.write(writing, data) :]
        hang_up()

    signal.signal(signal.SIGINT, hang_up)
    threading.Thread(target=relay, daemon=True).start()
