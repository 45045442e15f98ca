"""Whatever happens to the model's objects, a sale goes through, and the model learns of it."""

import psycopg
import pytest

import incdb
from incdb.capture.triggers.bodies import PROTECTED_WRITES
from tests.conftest import create_sales
from tests.shops import assert_exact, follows, health_of, sell


@pytest.fixture
def owned(shop, role):
    """A model whose owner is no superuser, and a checkout that has no right to it."""
    owner, checkout = role("owner"), role("checkout")
    shop.execute(f"""
        CREATE TABLE sales (basket int, item text); ALTER TABLE sales OWNER TO {owner.name};
        GRANT CREATE ON DATABASE {shop.info.dbname} TO {owner.name};
        GRANT CREATE ON SCHEMA public TO {owner.name}; GRANT INSERT ON sales TO {checkout.name}
    """)
    with incdb.connect(owner.url) as model, psycopg.connect(checkout.url, autocommit=True) as selling:
        model.attach("sales", basket="basket", item="item")
        yield model, owner.name, selling


def test_a_sale_that_cannot_be_logged_goes_through_and_is_found(shop, owned, role):
    model, owner, checkout = owned
    other, log = role("other").name, "ALTER TABLE incdb.change"
    for number, (damage, undo) in enumerate(
        [
            (f"ALTER SCHEMA incdb OWNER TO {other}", f"ALTER SCHEMA incdb OWNER TO {owner}"),
            (f"{log} OWNER TO {other}", f"{log} OWNER TO {owner}"),
            (f"REVOKE ALL ON incdb.change FROM {owner}", f"GRANT ALL ON incdb.change TO {owner}"),
            (
                f"{log} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
                f"{log} DISABLE ROW LEVEL SECURITY",
            ),
            (f"{log} ADD CONSTRAINT never CHECK (false)", f"{log} DROP CONSTRAINT never"),
            (f"{log} RENAME TO aside", "ALTER TABLE incdb.aside RENAME TO change"),
            (
                "CREATE RULE mute AS ON INSERT TO incdb.change DO INSTEAD NOTHING",
                "DROP RULE mute ON incdb.change",
            ),
            (
                f"REVOKE ALL ON incdb.change, incdb.missed FROM {owner}, PUBLIC",
                f"GRANT ALL ON incdb.change TO {owner}",
            ),
            (
                f"DROP SEQUENCE incdb.missed; {log} RENAME TO aside",
                "ALTER TABLE incdb.aside RENAME TO change",
            ),
            ("", "TRUNCATE incdb.change"),
        ]
    ):
        shop.execute(damage)
        sell(checkout, "ab", first=2 * number)
        shop.execute(undo)
        assert health_of(model).reason, damage
        assert follows(model, shop, "", because="").added == 1, damage
        sell(checkout, "c", first=2 * number + 1)
        assert model.refresh().reason is None, damage


def test_the_model_stays_exact_while_the_log_cannot_be_written_and_names_the_remedy(shop, model, owned, role):
    checkout = owned[2]
    other = role("other").name
    shop.execute(f"ALTER SCHEMA incdb OWNER TO {other}")
    tables = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'incdb'"
    for (table,) in shop.execute(tables).fetchall():
        shop.execute(f"ALTER TABLE incdb.{table} OWNER TO {other}")
    shop.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA incdb TO {owned[1]}")  # It still owns the functions.
    for key in (1, 2):
        sell(checkout, "ab", first=key)
        follows(model, shop, "", because="could not log")
    [warning] = health_of(model).warnings
    shop.execute(warning.partition("run: ")[2].removesuffix("."))
    sell(checkout, "c", first=3)
    follows(model, shop, "")
    assert health_of(model).warnings == []


def test_a_sale_that_commits_after_the_comparison_is_found_too(shop, owned):
    model, owner, checkout = owned
    with checkout.transaction():
        for key in range(2 * PROTECTED_WRITES):
            sell(checkout, "a", first=key)
        shop.execute(f"REVOKE ALL ON incdb.change FROM {owner}")
        sell(checkout, "b", first=99)
        shop.execute(f"GRANT ALL ON incdb.change TO {owner}")
        assert model.refresh().baskets == 0
    model.refresh()
    assert_exact(shop)
    follows(model, shop, "")


def test_a_bulk_load_takes_few_subtransaction_ids(shop, mined):
    model = mined("a")
    shop.execute("INSERT INTO sales SELECT n, 'a' FROM generate_series(2, 200) AS n")
    [(used,)] = shop.execute("SELECT count(DISTINCT xmin::text) FROM incdb.change")
    assert used == PROTECTED_WRITES + 1
    assert follows(model, shop, "").added == 199


def test_a_standby_is_stale_after_a_missed_change_and_only_until_the_refresh(own_server):
    server = own_server()

    def health_in_recovery():
        """After a crash the server has only the WAL to go by, as a standby has."""
        with psycopg.connect(server.url, autocommit=True) as shop:
            shop.execute("CREATE TABLE flushed (); DROP TABLE flushed")
        server.crash()
        (server.folder / "standby.signal").touch()
        server.start()
        with incdb.connect(server.url) as model, psycopg.connect(server.url, autocommit=True) as shop:
            found = model.status().health
            shop.execute("SELECT pg_promote()")
        return found

    def miss_a_sale(key):
        with psycopg.connect(server.url, autocommit=True) as shop:
            shop.execute("INSERT INTO sales VALUES (%s, 'a')", [key])
            shop.execute("DELETE FROM incdb.change; SELECT nextval('incdb.missed'); CHECKPOINT")

    with psycopg.connect(server.url, autocommit=True) as shop, incdb.connect(server.url) as model:
        create_sales(shop, "ab")
        model.attach("sales", basket="basket", item="item")
        miss_a_sale(2)
        assert model.refresh().added == 1
    assert health_in_recovery() == "ok"
    miss_a_sale(3)
    assert health_in_recovery() == "stale"
