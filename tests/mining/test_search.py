"""The miner alone, on enough baskets to fill bitmaps, several words per cover and several tasks."""

import random

import numpy as np
import pytest

from benchmarks.datasets import of_lists
from incdb.mining import index
from incdb.mining.batch import Size
from incdb.mining.budget import Budget
from incdb.mining.contents import Contents
from incdb.mining.index import Index
from incdb.mining.miner import Miner, Overflow
from incdb.refresh.floor import SHARES, by_class
from tests import oracle


def rows(ragged):
    return [part.tolist() for part in np.split(ragged.values, ragged.starts[1:-1])]


def random_baskets(dice, keys, items):
    weights = [1 / (rank + 1) for rank in range(items)]
    return {key: set(dice.choices(range(items), weights, k=dice.randint(0, 7))) for key in keys}


def apply(store, batches):
    for batch in batches:
        for before, after, items, tids in zip(
            batch.before, batch.after, rows(batch.items), rows(batch.tids), strict=True
        ):
            count, had = store.pop(tuple(sorted(items)), (0, set()))
            assert count == before
            if after:
                store[tuple(sorted(items))] = after, had ^ set(tids)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_store_that_follows_the_search_stays_exact(monkeypatch, seed, closed):
    dice = random.Random(seed)
    monkeypatch.setattr(index, "MAX_BITMAPS", 3)
    floors, items = sorted(dice.choices([1, 2, 5], k=1 if closed else 3)), dice.choice([8, 30, 300])
    memory, baskets, store = Index(), {}, {}
    for size in (400, 1, 5, 150, 2, 30):
        drawn = random_baskets(dice, dice.sample(range(1, 600), size), items)
        changed = {key: basket for key, basket in drawn.items() if basket != baskets.get(key, set())}
        memory.replace(np.array(list(changed), np.int64), Contents(of_lists(changed.values())))
        baskets = {key: basket for key, basket in (baskets | changed).items() if basket}
        apply(store, Miner(memory, None, closed).search(by_class(floors), afresh=False))
        memory.settle()
        kept = oracle.closed(baskets, *floors) if closed else oracle.frequent(baskets, floors)
        assert store == {
            s: (len(keys), keys if len(s) > 1 else set())
            for s, keys in oracle.covers(baskets).items()
            if len(s) == 1 or s in kept
        }


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("budget", [Size(0, 0), Size(150, 10**6), Size(10**6, 2000), Size(10**6, 10**6)])
def test_the_census_finds_the_lowest_floor_that_fits(closed, budget):
    baskets = {
        key: basket for key, basket in random_baskets(random.Random(0), range(1, 120), 20).items() if basket
    }
    memory = Index()
    memory.replace(np.array(list(baskets)), Contents(of_lists(baskets.values())))
    found = (oracle.closed if closed else oracle.frequent)(baskets)

    def fits(floor):
        cells = [count + len(items) for items, count in found.items() if len(items) > 1 and count >= floor]
        return Size(len(cells), sum(cells)).within(budget)

    lowest = next(floor for floor in range(1, 200) if fits(floor))
    [floor] = set(Miner(memory, None, closed).census(by_class([1]), Budget(budget)))
    assert lowest <= floor <= lowest * 1.03 + (lowest > 33)


@pytest.mark.parametrize("room", [Size(60, 10**6), Size(400, 10**6), Size(10**6, 3000)])
def test_the_census_gives_each_length_the_lowest_floor_that_fits_its_share(room):
    baskets = {
        key: items for key, items in random_baskets(random.Random(1), range(1, 120), 20).items() if items
    }
    baskets |= {key: set(range(20, 29)) for key in range(200, 203)}
    memory = Index()
    memory.replace(np.array(list(baskets)), Contents(of_lists(baskets.values())))
    found, expected = oracle.frequent(baskets), [1]
    for length, share in enumerate(SHARES, 2):
        sizes = [(count, len(items)) for items, count in found.items() if min(len(items), 7) == length]
        for floor in range(expected[-1], 33):
            cells = [count + size for count, size in sizes if count >= floor]
            if Size(len(cells), sum(cells)).within(room.times(share)):
                break
        expected.append(floor)
    assert Miner(memory, None, False).census(by_class([1]), Budget(room, SHARES)).tolist() == expected[1:]


def test_a_stopped_census_ends():
    memory = Index()
    memory.replace(np.array([1]), Contents(of_lists([range(40)])))
    miner = Miner(memory, None, False)
    with pytest.raises(KeyError), miner.stopped_on_failure():
        raise KeyError
    with pytest.raises(Overflow):
        miner.census(by_class([1]), Budget(Size(100, 1000)))
