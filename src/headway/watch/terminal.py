"""Our terminal, and the pseudo-terminals that stand for it before the program. POSIX only."""

import fcntl
import os
import select
import termios
import threading
import time
import tty
from contextlib import suppress

from headway.watch.relay import write_all

# Shows the cursor, and switches off colours, mouse reports and bracketed paste.
_RESET = b"\x1b[?25h\x1b[0m\x1b[?1000;1002;1003;1006;2004l"


def open_like(ours: int, is_raw: bool) -> tuple[int, int]:
    """A pseudo-terminal with the settings and size of ours: the end that we read, and the program's."""
    outer, inner = os.openpty()
    settings = termios.tcgetattr(ours)
    if not is_raw:
        settings[tty.OFLAG] &= ~termios.OPOST  # ours will turn LF into CR LF
    termios.tcsetattr(inner, termios.TCSANOW, settings)
    copy_size(ours, inner)
    return outer, inner


def copy_size(source: int, target: int) -> None:
    with suppress(OSError):
        fcntl.ioctl(target, termios.TIOCSWINSZ, fcntl.ioctl(source, termios.TIOCGWINSZ, bytes(8)))


def foreground_group() -> int | None:
    """None when we have no controlling terminal."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno())
    except OSError:
        return None


def is_in_foreground() -> bool:
    return foreground_group() == os.getpgrp()


class Keyboard:
    """While it is taken, our terminal is raw and each key goes to the program's, which gives Ctrl-C its meaning."""

    def __init__(self, outer: int) -> None:
        self._outer = outer
        self._usual = termios.tcgetattr(0)
        self.is_taken = False
        threading.Thread(target=self._pass_keys, daemon=True).start()

    def take(self) -> None:
        if not self.is_taken and is_in_foreground():
            with suppress(termios.error):
                tty.setraw(0, termios.TCSANOW)
                self.is_taken = True
            copy_size(0, self._outer)

    def give_back(self, reset: bool = False) -> None:
        """`reset` is for a program that had no chance to tidy the screen."""
        self.is_taken, was_taken = False, self.is_taken
        with suppress(termios.error, OSError):
            if was_taken:
                termios.tcsetattr(0, termios.TCSANOW, self._usual)
            if reset:
                write_all(1, _RESET)

    def _pass_keys(self) -> None:
        with suppress(OSError):
            while True:
                if not self.is_taken:
                    time.sleep(0.02)
                elif select.select([0], [], [], 0.05)[0] and self.is_taken:
                    if not (keys := os.read(0, 4_096)):
                        return
                    write_all(self._outer, keys)
