"""How large and how fresh the model is."""

from psycopg import sql

from incdb.query.question import declare

declare("status", "the model's sizes, floor, backlog and knowledge date", source=lambda *_: sql.SQL("status"))
