"""Creates and migrates a model's schema: tables through Alembic, then the views and functions."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from psycopg import Cursor, errors, sql
from psycopg.rows import tuple_row

from incdb.errors import Error
from incdb.postgres import record, rights, version
from incdb.postgres.database import Database

MIGRATIONS = "incdb.migrations:."
RECORD = "versions/0002/10_record.sql"


def create(db: Database) -> None:
    """Create an empty model that only its owner can use, inside the caller's transaction."""
    found = db.run("admin/schema.inspect", db.schema).fetchone()
    if found is None:
        _create_schema(db)
    elif found.has_model:
        raise Error(
            f"The model {db.schema!r} already exists. Remove it with `incdb detach`, or name another with"
            " --model."
        )
    elif found.objects:
        more = f" and {len(found.objects) - 1:,} more" if len(found.objects) > 1 else ""
        raise Error(
            f"The schema {db.schema!r} holds {found.objects[0]}{more}, and a model needs a schema to itself."
            " Name another with --model."
        )
    elif found.shared:
        raise Error(
            f"Other roles may create objects in the schema {db.schema!r}, which the model would then run"
            " with its owner's rights. Name a new schema with --model."
        )
    with rights.new_objects(db):
        migrate(db)
        install(db)
    if found is None:
        db.execute("INSERT INTO incdb_object (kind, name) VALUES ('schema', '')")


def was_created(db: Database) -> bool:
    """Whether the schema came with the model, and so should go with it."""
    return db.execute("SELECT FROM incdb_object WHERE kind = 'schema'").rowcount == 1


def _create_schema(db: Database) -> None:
    try:
        db.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(db.schema)))
    except errors.InsufficientPrivilege:
        raise Error(
            f"This role may not create the schema {db.schema!r}. Grant it CREATE on the database, or have"
            " an empty schema made for it with CREATE SCHEMA ... AUTHORIZATION."
        ) from None
    except (errors.DuplicateSchema, errors.UniqueViolation):
        raise Error(
            f"Another process has just created the schema {db.schema!r}. See `incdb status`, or name"
            " another with --model."
        ) from None
    rights.close_schema(db)


def migrate(db: Database) -> None:
    """Bring the tables to this program's format, inside the caller's transaction."""
    import sqlalchemy
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    class Borrowed:
        """The caller's connection, which SQLAlchemy may use but not commit, roll back or close."""

        def __getattr__(self, name: str) -> object:
            return getattr(db.connection, name)

        def cursor(self) -> Cursor[tuple[object, ...]]:
            return Cursor(db.connection, row_factory=tuple_row)

        def commit(self) -> None: ...

        rollback = close = commit

    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=Borrowed, poolclass=sqlalchemy.StaticPool, use_native_hstore=False
    )
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection, "schema": db.schema})
        config.set_main_option("script_location", MIGRATIONS)
        try:
            command.upgrade(config, "head")
        except sqlalchemy.exc.DBAPIError as error:
            raise error.orig or error from None
        except CommandError as error:
            raise Error(
                f"The model {db.schema!r} cannot be migrated: {error}. Drop its schema and attach again."
            ) from None


def run_scripts(folder: Path) -> None:
    """For a migration: run the SQL files of its folder, in the order of their names."""
    from alembic import op

    for script in sorted(folder.glob("*.sql")):
        text = script.read_text(encoding="utf-8")
        op.get_bind().exec_driver_sql(text, execution_options={"no_parameters": True})


def install(db: Database) -> None:
    """Create the views and functions, of which none may exist."""
    with record.recording(db, scripted=True):
        for script in version.scripts():
            db.execute(script)
    db.execute("UPDATE incdb_version SET scripts = $1, installed_in = $2", [version.digest(), db.schema])


def take_over(db: Database) -> Any:
    """Make sure that a model of any earlier version has a record. Returns its row of `incdb_version`."""
    [found] = db.execute("TABLE incdb_version")
    version.refuse_newer(db.schema, found)
    db.run("admin/schema.wait_briefly")
    if found.version_num == "0001":
        with rights.as_owner(db, "upgrade"), rights.new_objects(db):
            db.execute(files("incdb.migrations").joinpath(RECORD).read_text(encoding="utf-8"))
            db.run("admin/format_0001.record")
    return found
