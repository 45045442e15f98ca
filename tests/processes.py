"""incdb commands as real processes, which a test can stop at a chosen point of a refresh."""

import os
import signal
import subprocess
import sys
import threading
import time
from itertools import count

from psycopg.conninfo import make_conninfo

PATIENCE_SECONDS = 120

# A table that a worker has locked in each phase of a refresh: the source for reading, the others for writing.
PHASES = {"turn": "turn", "reading": "sales", "log": "change", "writing": "tally"}
LOCKS = """
    SELECT relname FROM pg_locks JOIN pg_class ON oid = relation JOIN pg_stat_activity USING (pid)
    WHERE application_name = %s AND granted
        AND (mode IN ('ExclusiveLock', 'RowExclusiveLock') OR relname = 'sales')
"""
_numbers = count()


def eventually(condition, pause=0.01):
    """Wait for a true value and return it. The limit is there only so that a failing test ends."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


class Process:
    def __init__(self, url, *arguments):
        self.name = f"incdb-{os.getpid()}-{next(_numbers)}"
        self.process = subprocess.Popen(
            [sys.executable, "-m", "incdb", *map(str, arguments)],
            env=os.environ | {"INCDB_URL": make_conninfo(url, application_name=self.name)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.out, self.err = [], []
        self._readers = [
            threading.Thread(target=lines.extend, args=(pipe,), daemon=True)
            for lines, pipe in ((self.out, self.process.stdout), (self.err, self.process.stderr))
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.end(signal.SIGKILL)

    def check_running(self):
        assert self.process.poll() is None, f"exit {self.end()}: {''.join(self.err)}"

    def await_notice(self, text):
        eventually(lambda: text in "".join(self.err) or self.check_running())

    def locks(self, connection):
        return {name for (name,) in connection.execute(LOCKS, [self.name])}

    def freeze_in(self, phase, connection):
        """Suspend the process if its refresh has reached that phase and not yet committed."""
        self.check_running()
        if PHASES[phase] not in self.locks(connection):
            return False
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if PHASES[phase] in self.locks(connection):
            return True
        self.process.send_signal(signal.SIGCONT)
        return False

    def end(self, by=None):
        """Send a signal, if one is given, and return the exit code."""
        if by:
            self.process.send_signal(by)
        code = self.process.wait(PATIENCE_SECONDS)
        for reader in self._readers:
            reader.join()
        self.process.stdout.close()
        self.process.stderr.close()
        return code
