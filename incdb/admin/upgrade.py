"""`incdb upgrade`."""

import logging

from incdb.admin import attach, schema
from incdb.capture import locks, repair
from incdb.capture.definition import Definition, Unfollowable
from incdb.errors import Error
from incdb.postgres import rights
from incdb.postgres.database import SCHEMA_VERSION, Database


def upgrade(db: Database) -> bool:
    """Migrate the tables and renew the views and functions, all or nothing. False if no migration was due."""

    with db.transaction():
        owner = rights.owner(db, "upgrade")

    def attempt() -> bool:
        with db.transaction(db.take_turn):
            db.run("admin/schema.act_as_owner", owner)
            [(before,)] = db.run("admin/schema.version")
            if before > SCHEMA_VERSION:
                raise Error(f"A newer incdb made the model {db.schema!r}. Install that version of incdb.")
            with rights.new_objects(db):
                schema.migrate(db)
                attach.reapply(db)
            [(after,)] = db.run("admin/schema.version")
        return bool(after != before)

    migrated = locks.patiently("the model", attempt)
    # A new version may have new triggers, which a mere worker could not install.
    with db.model():
        definition = Definition.read(db)
    try:
        repair.repair(db, definition)
    except Unfollowable as error:
        logging.getLogger("incdb").warning("%s", error)
    return migrated
