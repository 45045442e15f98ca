"""A worker's memory and the cache on its disk save time, and change no answer."""

import os
from pathlib import Path

import pytest

import incdb
from incdb.store import memory
from tests.checks import assert_exact


@pytest.fixture
def scheduled(mined, shop, url, monkeypatch):
    """Sells a basket and refreshes in a new worker. Returns whether that had to read every basket."""
    monkeypatch.setattr(memory, "CACHE_FROM_LINES", 0)
    mined("abc ab bc " * 100)
    reads, read = [], memory.Memory.read
    monkeypatch.setattr(memory.Memory, "read", lambda *arguments: reads.append(1) or read(*arguments))

    def run():
        reads.clear()
        shop.execute("INSERT INTO sales SELECT max(basket) + 1, unnest('{a,c,d}'::text[]) FROM sales")
        with incdb.connect(url) as worker:
            worker.refresh()
        assert_exact(shop)
        return bool(reads)

    return run


def cache_file():
    [file] = Path(os.environ["INCDB_CACHE"]).iterdir()
    return file


def test_a_scheduled_run_reads_only_what_changed_from_a_file_that_only_its_user_can_read(scheduled):
    assert [scheduled() for _ in range(6)] == [False] * 6
    assert cache_file().stat().st_mode & 0o077 == cache_file().parent.stat().st_mode & 0o077 == 0


def test_a_missing_damaged_or_stale_cache_is_passed_over_and_replaced(scheduled, model):
    first = cache_file().read_bytes()
    model.refresh(full=True)
    damages = [
        lambda data: first,
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-900] + bytes([data[-900] ^ 1]) + data[-899:],
    ]
    for damage in damages:
        cache_file().write_bytes(damage(cache_file().read_bytes()))
        assert (scheduled(), scheduled()) == (True, False)
    cache_file().unlink()
    assert (scheduled(), scheduled()) == (True, False)


def test_a_cache_that_cannot_be_written_is_done_without(scheduled, monkeypatch):
    monkeypatch.setenv("INCDB_CACHE", str(cache_file() / "below a file"))
    assert (scheduled(), scheduled()) == (True, True)


def test_a_worker_catches_up_though_an_items_number_has_gone_to_another(mined, shop, url):
    first = mined("ab ax b")
    shop.execute("DELETE FROM sales WHERE item = 'x'")
    first.refresh()
    shop.execute("INSERT INTO sales VALUES (3, 'y'), (4, 'z')")
    with incdb.connect(url) as second:
        second.refresh()
    shop.execute("INSERT INTO sales VALUES (3, 'x'), (1, 'y')")
    first.refresh()
    assert_exact(shop)


def test_a_refresh_that_was_rolled_back_leaves_nothing_in_memory(mined, shop):
    model = mined("ab ab c")
    shop.execute("ALTER TABLE incdb.history ADD CONSTRAINT refusal CHECK (false) NOT VALID")
    shop.execute("INSERT INTO sales VALUES (4, 'a'), (4, 'c')")
    with pytest.raises(incdb.Error):
        model.refresh()
    shop.execute("ALTER TABLE incdb.history DROP CONSTRAINT refusal; DELETE FROM sales WHERE basket > 2")
    model.refresh()
    assert_exact(shop)
