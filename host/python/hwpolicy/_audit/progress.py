"""Tells `hwpolicy audit` how far pytest has come, and ends a pytest that hangs."""

from __future__ import annotations

import faulthandler
import json
import os
import time
from pathlib import Path

from .sighting import as_text

#: The file is overwritten in place, so every line is padded to this many bytes.
LINE_BYTES = 4096
#: The watchdog is a thread, and so is not started again for every test.
REWIND_SECONDS = 0.2
#: It waits this much longer than it must, so that `hwpolicy audit` has seen the time pass too.
MARGIN_SECONDS = 3


class Progress:
    def __init__(self, path: Path, patience: float) -> None:
        """Make it before pytest captures standard error."""
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT)
        self._stderr = os.dup(2)
        self._patience = patience
        self._wound_at = 0.0

    def tell(self, at: str, done: int = 0, total: int | None = None) -> None:
        """`at` is the file or test that starts now. `total` is None while pytest collects."""
        line = json.dumps({"at": as_text(at)[:300], "done": done, "total": total})
        os.pwrite(self._file, line.ljust(LINE_BYTES).encode(), 0)
        if time.monotonic() > self._wound_at + REWIND_SECONDS:
            self._wound_at = time.monotonic()
            # It works even while C code holds the interpreter, and shows where that is.
            seconds = self._patience + MARGIN_SECONDS
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._stderr)
