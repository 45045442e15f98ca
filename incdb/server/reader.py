"""One connection, on which questions are asked as a plain reader. It runs on a thread of its lane."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import NamedTuple, TypeVar

from psycopg import sql

from incdb.errors import ConnectionLost, Error
from incdb.postgres.database import Database, statement
from incdb.query.asking import Asking
from incdb.query.question import Given, Question
from incdb.query.questions import QUESTIONS
from incdb.query.rows import Rows
from incdb.server.limits import Limits

T = TypeVar("T")

STATES = {
    "health": "the model's health, knowledge date and lag",
    "status": "the model's sizes, floor, backlog and knowledge date",
}
"""The views that say how the model is. They are served like questions."""


def _view(name: str, summary: str) -> Question:
    return Question(name, summary, source=lambda *_: sql.Identifier(name))


SERVED = {name: _view(name, summary) for name, summary in STATES.items()} | QUESTIONS


class Answer(NamedTuple):
    knowledge_date: datetime | None
    rows: Rows
    notes: list[str]


class Reader(Asking):
    questions = SERVED

    def __init__(self, url: str, schema: str, limits: Limits) -> None:
        self.db = Database(url, schema)
        self.most_rows = limits.rows
        self.is_unwanted = False
        """Set from outside, once nobody waits for the answer any more."""
        self._opening = (
            f"{statement('postgres/database.asking')}; SET LOCAL incdb.plain_reader = on;"
            f" SET LOCAL lock_timeout = {limits.lock_seconds * 1000:.0f}"
        )

    @contextmanager
    def plainly(self) -> Iterator[None]:
        """A read-only transaction that hides what a plain reader may not see, whatever the role."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self._refusing(self.db.model(self._opening)))
            except ConnectionLost:
                # An idle connection learns of a restart only when it is used.
                stack.enter_context(self._refusing(self.db.model(self._opening)))
            yield

    def answer(self, question: Question, given: Given, names: bool) -> Answer:
        with self.plainly():
            rows = self._answer(question, given, names, notes=True)
            knowledge_date = self.db.value("SELECT knowledge_date FROM health")
        more = [f"These are the first {len(rows):,}. For more, give a higher top."] * rows.is_cut
        return Answer(knowledge_date, rows, [*rows.notes, *more])

    def while_wanted(self, rows: Iterable[T]) -> Iterator[T]:
        """Writing a long answer takes seconds, and no cancel from the database ends that."""
        for row in rows:
            if self.is_unwanted:
                raise Error("Nobody waits for this answer.")
            yield row
