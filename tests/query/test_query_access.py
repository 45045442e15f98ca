"""Questions from a plain reader, under any search path, on a standby, and beside a refresh."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from tests.conftest import create_sales

FOR_READERS = (
    *("frequent_itemsets", "closed_itemsets", "maximal_itemsets", "rules", "frequent_itemsets(0.1, 1, 2)"),
    *("rules(0.1, containing => '{a}')", "rules(containing => '{a}', redundant => false)", "best_rules()"),
    *("significant_rules(alpha => 1, redundant => false)", "measures(1, 2, 3, 9)", "negative_rules()"),
    *("pairs('{a,B}')", "recommend('{a}')", "count_of('{a,c}')"),
)
FOR_BASKETS = (
    "complete_itemsets",
    "baskets",
    "baskets_with('{a}')",
    "rules_in('{1,2}')",
    "compare_rules('{1}', '{2}')",
)
INTERNAL = ("stored", "_tids_of('{1}')", "_stored_row('{a}')", "_tids_with('{}')")


def test_a_reader_on_a_standby_gets_the_same_rows_from_every_store(own_server):
    server = own_server()
    stores = {"full": {}, "closed": {"keep": "closed"}, "it's capped": {"max_length": 3}}
    with psycopg.connect(server.url, autocommit=True) as shop:
        create_sales(shop, "aBc aB " * 10 + "d c ef gh ij kl ekm " * 20)
        shop.execute("CREATE ROLE reader; CREATE ROLE auditor")
    for name, options in stores.items():
        with incdb.connect(server.url, name) as model:
            model.attach("sales", basket="basket", item="item", **options)
            model.grant("reader")
            model.grant("auditor", baskets=True)
    server.stop()
    (server.folder / "standby.signal").touch()
    server.start()

    with psycopg.connect(server.url, autocommit=True, options="-c search_path=") as standby:
        assert standby.execute("SELECT pg_is_in_recovery()").fetchone() == (True,)
        for role, sources in (("reader", FOR_READERS), ("auditor", FOR_BASKETS[1:])):
            standby.execute(f"SET ROLE {role}")
            for source in sources:
                full, *others = (
                    sorted(standby.execute(f'SELECT * FROM "{name}".{source}')) for name in stores
                )
                assert full, source
                assert others == [full, full], source
        standby.execute("SET ROLE reader")
        for source in (*FOR_BASKETS, *INTERNAL):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                standby.execute(f'SELECT * FROM "full".{source}')
    as_reader = make_conninfo(server.url, options="-c role=reader")
    with incdb.connect(as_reader, "full") as model, pytest.raises(incdb.Error, match="--baskets"):
        model.rules_in([1])


def test_no_function_can_see_two_snapshots_or_borrow_the_callers_search_path(mined, shop):
    mined("a")
    loose = """
        SELECT proname FROM pg_proc
        WHERE pronamespace = 'incdb'::regnamespace AND prorettype <> 'trigger'::regtype
            AND prokind = 'f' AND proname NOT IN ('_cancel_read', '_in_slices') AND (
            provolatile = 'v' OR prosecdef AND coalesce(proconfig::text, '') NOT LIKE '%search_path=%pg_temp%'
        )
    """
    assert shop.execute(loose).fetchall() == []


def test_a_snapshot_outlasts_a_refresh_and_a_refusal(mined, shop, url):
    model = mined("ab ab a", min_count=2)
    with model.snapshot(), incdb.connect(url) as worker:
        before = model.rules()
        shop.execute("DELETE FROM sales WHERE item = 'b'")
        worker.refresh()
        with pytest.raises(incdb.Error, match="fraction"):
            model.rules(2)
        assert model.rules() == before != []
    assert model.rules() == []


def test_a_large_answer_comes_in_batches(mined):
    model = mined("abcdefghijklmn", min_count=1)
    batches = list(model.batches(model.itemsets, names=True))
    assert [len(batch) for batch in batches] == [10_000, 6_383]
    assert batches[0] + batches[1] == model.itemsets(names=True)
    assert [batch.columns[0] for batch in model.batches(model.rules, min_count=2)] == ["antecedent"]
    with model.snapshot():
        abandoned = model.batches(model.itemsets)
        next(abandoned)
        abandoned.close()
        assert model.count_of("a") == 1
    with pytest.raises(incdb.UsageError, match="min_support"):
        next(model.batches(model.itemsets, 20))
    assert model.count_of("a") == 1
