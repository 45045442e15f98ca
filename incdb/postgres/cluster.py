"""Finds PostgreSQL's programs, and runs a server in a folder that only its user can enter."""

import hashlib
import os
import pwd
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from psycopg import pq

from incdb.errors import Error

OLDEST_MAJOR = 14
PORT = 5432
MAX_SOCKET_FOLDER_BYTES = 85  # macOS has 103 for the whole path.
USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/incdb-postgresql/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def binaries(major: int | None = None) -> Path:
    """The folder of PostgreSQL's programs, of that major version or else of any that incdb supports."""
    for folder in _candidates():
        if all(os.access(folder / program, os.X_OK) for program in ("postgres", "initdb", "pg_ctl")):
            banner = subprocess.run([folder / "pg_ctl", "--version"], capture_output=True, text=True).stdout
            found = int(match[0]) if (match := re.search(r"\d+", banner)) else 0
            if found == major or (major is None and found >= OLDEST_MAJOR):
                return (folder / "pg_ctl").resolve().parent  # The PATH may link to only a few of them.
    wanted = f"PostgreSQL {major or f'{OLDEST_MAJOR} or later'}"
    if chosen := os.environ.get("INCDB_PG_BIN"):
        raise Error(
            f"INCDB_PG_BIN is {chosen}, and the programs of {wanted} are not there. Correct or unset it."
        )
    raise Error(
        f"The private server needs {wanted}, which is not installed. Install it (`apt install postgresql`,"
        " `brew install postgresql@18` or `conda install -c conda-forge postgresql`), name the folder of its"
        " programs in INCDB_PG_BIN, or give a server with --db."
    )


def _candidates() -> Iterator[Path]:
    if chosen := os.environ.get("INCDB_PG_BIN"):
        yield Path(chosen).absolute()
        return
    yield from (Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute())
    # A conda environment that is not active, and the one that `make` puts inside the virtual environment.
    yield from (Path(sys.prefix, "bin"), Path(sys.prefix, "postgresql", "bin"))
    for pattern in USUAL_PLACES:
        yield from sorted(Path("/").glob(pattern), reverse=True)


class Cluster:
    """A data folder and its server. The only socket lies in that folder, whose mode is 0700."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    @property
    def url(self) -> str:
        url = f"postgresql://postgres@/postgres?host={quote(str(self._socket_folder()))}&port={PORT}"
        # An address from the environment would win over the socket, and lead to another server.
        return f"{url}&hostaddr=" if os.environ.keys() & {"PGHOSTADDR", "PGSERVICE"} else url

    def exists(self) -> bool:
        return (self.folder / "PG_VERSION").exists()

    def binaries(self) -> Path:
        return binaries(int((self.folder / "PG_VERSION").read_text()) if self.exists() else None)

    def answers(self) -> bool:
        """Whether the server is up. The socket says so; a process id in a file may be another's by now."""
        if not self.exists():
            return False
        while (state := pq.PGconn.ping(self.url.encode())) == pq.Ping.REJECT:
            time.sleep(0.1)  # It is starting, recovering or stopping.
        return state == pq.Ping.OK

    def create(self, settings: Mapping[str, object], *, durable: bool = True) -> None:
        """Make the data folder under another name first, so that an interrupted try leaves no half of one."""
        draft = Cluster(self.folder.with_name(f"{self.folder.name}.incomplete"))
        shutil.rmtree(draft.folder, ignore_errors=True)
        draft.folder.mkdir(mode=0o700)
        if os.geteuid() == 0:
            account = _unprivileged_account()
            os.chown(draft.folder, account.pw_uid, account.pw_gid)
        options = ["--username=postgres", "--encoding=UTF8", "--locale=C", "--auth-local=trust"]
        draft._run("initdb", *options, "--auth-host=reject", *([] if durable else ["--no-sync"]))
        private = {"listen_addresses": "", "unix_socket_directories": ".", "port": PORT}
        with (draft.folder / "postgresql.conf").open("a", encoding="utf-8") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in {**private, **settings}.items())
        draft.folder.rename(self.folder)

    def start(self) -> None:
        log = self.folder / "server.log"
        with suppress(FileNotFoundError):
            log.replace(log.with_suffix(".log.old"))
        try:
            self._run("pg_ctl", "start", "--timeout=3600", "--log={data}/server.log")
        except Error as error:
            if not log.exists():
                raise
            last_words = " ".join(log.read_text(errors="replace").splitlines()[-3:])
            raise Error(f"PostgreSQL did not start. {log} ends with: {last_words}") from error

    def stop(self, mode: str = "fast") -> None:
        self._run("pg_ctl", "stop", "--timeout=3600", f"--mode={mode}")

    def drop_link(self) -> None:
        """Leave nothing outside the data folder. `url` makes the link again."""
        if (link := self._socket_folder()) != self.folder:
            link.unlink()

    def _socket_folder(self) -> Path:
        """The data folder, or a short link to it where libpq could not take its path."""
        name = os.fsencode(self.folder)
        if len(name) <= MAX_SOCKET_FOLDER_BYTES and name.isascii() and b"," not in name:
            return self.folder
        link = Path("/tmp", f"incdb-{os.geteuid()}-{hashlib.sha256(name).hexdigest()[:16]}")
        with suppress(FileExistsError):
            link.symlink_to(self.folder)
        if link.lstat().st_uid != os.geteuid() or not link.is_symlink() or link.readlink() != self.folder:
            raise Error(f"{link} is in the way of the server's socket. Remove it, or shorten INCDB_HOME.")
        return link

    def _run(self, program: str, *arguments: str) -> None:
        """Run a server program on the data folder, which `{data}` stands for in the arguments."""
        command = self.binaries() / program
        handle = os.open(self.folder, os.O_RDONLY)
        try:
            # On Linux the folder is handed over open. The server's account then needs no way through the
            # folders above it, such as /root, and pg_ctl's shell never sees the user's path.
            data = f"/proc/self/fd/{handle}" if Path("/proc/self/fd").is_dir() else str(self.folder)
            done = subprocess.run(
                [command, f"--pgdata={data}", *(argument.format(data=data) for argument in arguments)],
                cwd="/",
                env={name: value for name, value in os.environ.items() if not name.startswith("PG")}
                | {"LC_ALL": "C"},
                pass_fds=[handle],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                **self._identity(),
            )
        except PermissionError as error:
            raise Error(
                f"PostgreSQL will not run as root, and its account may not run {command}. Install PostgreSQL"
                " where every user can read it, or run incdb as another user."
            ) from error
        finally:
            os.close(handle)
        if done.returncode:
            raise Error(f"{program} failed on {self.folder}: {' '.join(done.stderr.split())}")

    def _identity(self) -> dict[str, Any]:
        if os.geteuid() != 0:
            return {}
        owner = self.folder.stat()
        return {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}


def _unprivileged_account() -> pwd.struct_passwd:
    """PostgreSQL will not run as root."""
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")
