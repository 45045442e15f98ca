"""Runs the migrations on the connection, and in the transaction, that `incdb.admin.schema` hands over."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table="incdb_version",
    version_table_schema=context.config.attributes["schema"],
)
context.run_migrations()
