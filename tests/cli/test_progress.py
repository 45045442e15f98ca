"""Long work shows on a terminal."""

import os
import select
import sys

from incdb import progress


def test_long_work_shows_what_holds_it_up_even_on_a_terminal_of_no_size(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(progress, "asides", ["compiling"])
    screen, terminal = os.openpty()
    shown = b""
    with os.fdopen(terminal, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)
        with progress.progress("Mining", unit="itemsets"):
            while b"Mining, compiling" not in shown and select.select([screen], [], [], 20)[0]:
                shown += os.read(screen, 1000)
    os.close(screen)
    assert b"Mining, compiling" in shown
