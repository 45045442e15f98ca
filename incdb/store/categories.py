"""Turns baskets of products into baskets of categories, and keeps the table `category_basket`."""

from functools import partial

import numpy as np

from incdb.mining.compiled import Array
from incdb.mining.index import Index
from incdb.postgres.database import Database, statement
from incdb.store import baskets, bulk, wire
from incdb.store.baskets import Difference
from incdb.store.memory import Memory
from incdb.threads import in_order

CHUNK_BASKETS = 50_000


def follow(db: Database, memory: Memory, changed: Array) -> list[Difference]:
    """Bring each level of categories up to date with these baskets, and with the products that have moved."""
    (products, *indexes), (codes, *vocabularies) = memory.indexes, memory.vocabularies
    if not indexes:
        return []
    moved = [codes.find(code) for (code,) in db.run("store/categories.take_moved")]
    holders = products.tids_with(np.array([n for n in moved if n is not None], np.int64))
    tids = np.union1d(changed, holders.values)
    differences = [Difference() for _ in indexes]
    for chunk in _chunks(tids):
        contents = products.contents(chunk)
        sold = np.unique(contents.items.values)
        levels = db.connection.execute(
            statement("store/categories.names"), [codes.codes(sold), len(indexes)], binary=True
        )
        for index, vocabulary, difference, (names,) in zip(
            indexes, vocabularies, differences, levels, strict=True
        ):
            numbers = np.full(int(sold.max(initial=0)) + 1, -1)
            numbers[sold] = [-1 if name is None else vocabulary.number(name) for name in names]
            difference.apply(index, chunk, contents.translated(numbers))
    return differences


def write(db: Database, level: int, index: Index, changed: Array) -> None:
    columns = ["level", "tid", *baskets.content_columns(index)]

    def encode(tids: Array) -> Array:
        keys = wire.numbers(np.full(len(tids), level), ">i2"), wire.numbers(tids, ">i4")
        return wire.rows(len(columns), *keys, *baskets.encoded_contents(index, tids))

    if len(changed):
        db.run("store/categories.delete", level, wire.parameter(changed, wire.INT4))
        chunks = _chunks(changed[index.holds(changed)])
        bulk.copy(db, "category_basket", columns, in_order(partial(encode, chunk) for chunk in chunks))


def _chunks(tids: Array) -> list[Array]:
    return [tids[at : at + CHUNK_BASKETS] for at in range(0, len(tids), CHUNK_BASKETS)]
