"""Creates and migrates a model's schema: tables through Alembic, then the views and functions."""

import logging
from importlib.resources import files

from psycopg import Cursor, errors, sql
from psycopg.rows import tuple_row

from incdb import roles
from incdb.database import SCHEMA_VERSION, Database
from incdb.errors import Error

MIGRATIONS = "incdb.migrations:."


def create(db: Database) -> None:
    """Create an empty model that only its owner can use, inside the caller's transaction."""
    found = db.run("schema.inspect", db.schema).fetchone()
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
    with roles.new_objects(db):
        migrate(db)
    if found is None:
        db.run("schema.mark_created")


def was_created(db: Database) -> bool:
    """Whether the schema came with the model, and so should go with it."""
    return db.run("schema.was_created").rowcount == 1


def upgrade(db: Database) -> bool:
    """Migrate the tables and renew the views and functions, all or nothing. False if no migration was due."""
    from incdb.capture import attach, locks, mend  # which import this module
    from incdb.capture.definition import Definition, Unfollowable

    with db.transaction():
        owner = roles.owner(db, "upgrade")

    def attempt() -> bool:
        with db.transaction(db.take_turn):
            db.run("schema.act_as_owner", owner)
            [(before,)] = db.run("schema.version")
            if before > SCHEMA_VERSION:
                raise Error(f"A newer incdb made the model {db.schema!r}. Install that version of incdb.")
            with roles.new_objects(db):
                migrate(db)
                attach.reapply(db)
            [(after,)] = db.run("schema.version")
        return bool(after != before)

    migrated = locks.patiently("the model", attempt)
    # A new version may have new triggers, which a mere worker could not install.
    with db.model():
        definition = Definition.read(db)
    try:
        mend.mend(db, definition)
    except Unfollowable as error:
        logging.getLogger("incdb").warning("%s", error)
    return migrated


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
    roles.close_schema(db)


def migrate(db: Database) -> None:
    """Bring the existing schema to this program's version, inside the caller's transaction."""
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
    for script in sorted(files("incdb.sql").joinpath("schema").iterdir(), key=lambda file: file.name):
        db.execute(script.read_text(encoding="utf-8"))
