"""Hides an item in each of the latest baskets, and sees whether the baskets before those can find it."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from random import Random
from typing import NamedTuple

from psycopg import sql

from incdb.admin import schema
from incdb.errors import Error, UsageError
from incdb.postgres import rights
from incdb.postgres.database import Database, compose, statement
from incdb.query.arguments import WHOLE
from incdb.query.rows import Rows

LONGEST_CART = 10
MOST_OFFERS = 100
COLUMNS = ("method", "carts", "hit_rate", "error", "coverage")


class Trial(NamedTuple):
    """A basket of which one item is hidden, and up to ten others are in the cart."""

    cart: list[str]
    hidden: str
    customer: str | None


def trials_of(baskets: Iterable[tuple[list[str], str | None]]) -> list[Trial]:
    """From each basket's items and customer. The same baskets give the same trials."""
    dice, trials = Random(0), []
    for items, customer in baskets:
        if len(items) > 1:
            hidden, *cart = dice.sample(sorted(items), min(len(items), LONGEST_CART + 1))
            trials.append(Trial(cart, hidden, customer))
    return trials


class Past(NamedTuple):
    """A model that knows only the baskets before the trials. Each method gives a list for each trial."""

    db: Database
    trials: list[Trial]

    def best_sellers(self, top: int) -> list[list[str]]:
        ranked = dict.fromkeys(
            self.db.value(statement("storefront/evaluation.best_sellers"), top + LONGEST_CART)
        )
        return [[item for item in ranked if item not in trial.cart][:top] for trial in self.trials]

    def offers(self, top: int, *, personal: bool = False) -> list[list[str]]:
        query = statement("storefront/evaluation.offers")
        return [
            self.db.value(query, cart, top, customer if personal else None)
            for cart, _, customer in self.trials
        ]

    def hits(self, lists: list[list[str]]) -> list[bool]:
        return [trial.hidden in offered for trial, offered in zip(self.trials, lists, strict=True)]


@contextmanager
def before_latest(db: Database, carts: int) -> Iterator[Past]:
    """The model as it was before so many carts.

    It is a second model, with no source to put triggers on. Its transaction never commits, so nobody else
    sees it, and the server removes it however this process ends.
    """
    with db.snapshot():
        rights.owner(db, "evaluate")
    model = sql.Identifier(db.schema)
    past = Database(db.url, f"incdb_evaluation_{secrets.token_hex(4)}", db.limits)
    with closing(past), past.transaction(past.patience), past.savepoint(keep=False):
        if not past.value(statement("storefront/evaluation.may_create")):
            raise Error(
                "evaluate works in a schema of its own, which it never commits. Run it on the primary"
                " server, as a role that has CREATE on the database."
            )
        latest = past.execute(compose("storefront/evaluation.latest", model=model), [carts]).fetchall()
        if latest:
            schema.create(past)
            past.execute(compose("storefront/evaluation.copy", model=model, first=latest[0].tid))
        if not latest or not past.value("SELECT baskets FROM settings"):
            raise Error(
                "evaluate needs baskets of two items or more, and earlier ones to learn from. Load more"
                " sales, or give fewer --carts."
            )
        yield Past(past, trials_of((basket.items, basket.customer) for basket in latest))


def evaluate(db: Database, top: int, carts: int) -> Rows:
    if not (WHOLE.checked("top", top) and top <= MOST_OFFERS and WHOLE.checked("carts", carts)):
        raise UsageError(f"evaluate takes a top from 1 to {MOST_OFFERS}, and one cart or more.")
    with before_latest(db, carts) as past:
        offered = {"best-sellers": past.best_sellers(top), "cart": past.offers(top)}
        if any(trial.customer is not None for trial in past.trials):
            offered["cart and customer"] = past.offers(top, personal=True)
        products = past.db.value("SELECT items FROM settings")
    carts, rows = len(past.trials), []
    for method, lists in offered.items():
        rate = sum(past.hits(lists)) / carts
        shown = {item for items in lists for item in items}
        rows.append((method, carts, rate, (rate * (1 - rate) / carts) ** 0.5, len(shown) / products))
    return Rows(COLUMNS, rows)
