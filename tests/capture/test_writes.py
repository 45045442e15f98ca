"""Every kind of write arrives, and none fails or waits because of the model."""

import random

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from tests.shops import also_on_a_query, assert_exact, baskets, follows, sell, until


def logged(shop):
    return shop.execute("SELECT basket, action FROM incdb.changes ORDER BY changed_at").fetchall()


@also_on_a_query
def test_every_kind_of_statement_arrives(shop, model, source):
    shop.execute("""
        CREATE TABLE orders (id int PRIMARY KEY);
        INSERT INTO orders SELECT generate_series(1, 9);
        CREATE TABLE sales (
            basket int REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE, line int, item text, note json,
            UNIQUE (basket, line)
        )
    """)
    model.attach(source, basket="basket", item="item")
    with shop.cursor().copy("COPY sales (basket, line, item) FROM STDIN") as copy:
        copy.write("1\t1\ta\n1\t2\tb\n2\t1\ta\n3\t1\tc\n1\t3\tc\n")
    assert follows(model, shop, "").added == 3
    upsert = """
        INSERT INTO sales VALUES (2, 1, 'b'), (4, 1, 'a') ON CONFLICT (basket, line) DO UPDATE SET item = 'd'
    """
    follows(model, shop, upsert)
    follows(model, shop, "UPDATE sales SET basket = 5 WHERE basket = 1 AND line > 1")
    follows(model, shop, "UPDATE orders SET id = 50 WHERE id = 5")
    follows(model, shop, "DELETE FROM orders WHERE id = 3")
    follows(model, shop, r"""INSERT INTO sales VALUES (6, 1, 'a', '{"x": "\u0000"}')""")
    follows(
        model,
        shop,
        "BEGIN; SET LOCAL session_replication_role = replica; DELETE FROM sales WHERE basket = 6; COMMIT",
    )
    if shop.info.server_version >= 150000:
        merge = """
            MERGE INTO sales USING (VALUES (1), (2), (7)) AS given (id) ON basket = id
            WHEN MATCHED AND id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET item = 'e'
            WHEN NOT MATCHED THEN INSERT VALUES (id, 1, 'e')
        """
        done = follows(model, shop, merge)
        assert (done.added, done.updated, done.deleted) == (1, 1, 1)
    shop.execute("UPDATE sales SET note = '1', item = item")
    assert logged(shop) == []


def test_a_basket_is_logged_once_and_again_after_a_rollback(shop, mined):
    model = mined("a")
    with shop.transaction():
        sell(shop, "abc", first=2)
        with shop.transaction(force_rollback=True):
            sell(shop, "a", first=3)
        sell(shop, "bc", first=3)
    with shop.transaction(force_rollback=True):
        sell(shop, "a", first=4)
    assert logged(shop) == [("2", "insert"), ("3", "insert")]
    follows(model, shop, "")
    follows(model, shop, "INSERT INTO sales VALUES (3, 'd')")
    follows(model, shop, "INSERT INTO sales VALUES (3, 'e')")
    caught = """DO $$ BEGIN
        BEGIN INSERT INTO sales VALUES (5, 'a'); PERFORM 1 / 0; EXCEPTION WHEN OTHERS THEN NULL; END;
        INSERT INTO sales VALUES (5, 'b');
    END $$"""
    assert follows(model, shop, caught).added == 1


@also_on_a_query
def test_a_slow_transaction_commits_after_later_ones(url, shop, mined):
    model = mined("a")
    with psycopg.connect(url) as slow:
        sell(slow, "ab")
        sell(slow, "c", first=2)
        follows(model, shop, "INSERT INTO sales VALUES (1, 'd'), (3, 'a')")
        sell(slow, "e", first=2)
    done = follows(model, shop, "")
    assert (done.added, done.updated) == (1, 1)


def test_serializable_checkouts_with_no_grant_do_not_conflict(shop, mined, role):
    model, checkout = mined("c"), role("checkout")
    shop.execute(f"GRANT INSERT ON sales TO {checkout.name}")
    with psycopg.connect(checkout.url) as one, psycopg.connect(checkout.url) as other:
        one.isolation_level = other.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
        for connection, key, item in [(one, 2, "a"), (other, 3, "b"), (one, 2, "b"), (other, 3, "a")]:
            sell(connection, item, first=key)
            sell(connection, "d")
            model.refresh()
    follows(model, shop, "")
    assert shop.execute("SELECT incdb.count_of('{a,b}')").fetchone() == (2,)


def test_the_shops_own_triggers_have_the_last_word(shop, mined):
    model = mined("d")
    shop.execute("""
        CREATE FUNCTION fix() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN UPDATE sales SET item = 'c' WHERE item = 'b'; RETURN NULL; END $$;
        CREATE TRIGGER z AFTER INSERT ON sales FOR EACH ROW EXECUTE FUNCTION fix();
        CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN NEW.basket := NEW.basket + 10; RETURN NEW; END $$;
        CREATE TRIGGER y BEFORE INSERT ON sales FOR EACH ROW EXECUTE FUNCTION move()
    """)
    follows(model, shop, "INSERT INTO sales VALUES (2, 'a'), (2, 'b')")
    assert baskets(shop)["12"] == {"a", "c"}


def test_prepared_transactions_and_replicated_writes_arrive(own_server):
    server = own_server(wal_level="logical", max_prepared_transactions=2)
    copy_url = make_conninfo(server.url, dbname="analytics")
    with psycopg.connect(server.url, autocommit=True) as shop:
        shop.execute("CREATE DATABASE analytics")
        table = "CREATE TABLE sales (basket int, item text, PRIMARY KEY (basket, item))"
        shop.execute(f"{table}; CREATE PUBLICATION everything FOR ALL TABLES")
        sell(shop, "ab a")
        with incdb.connect(server.url) as model, pytest.raises(incdb.Error, match="publication everything"):
            model.attach("sales", basket="basket", item="item")
        assert shop.execute("SELECT to_regnamespace('incdb')").fetchone() == (None,)

        shop.execute("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
        with psycopg.connect(copy_url, autocommit=True) as copy, incdb.connect(copy_url) as model:
            copy.execute(table)
            model.attach("sales", basket="basket", item="item")
            copy.execute("BEGIN; INSERT INTO sales VALUES (8, 'p'); PREPARE TRANSACTION 'sale'")
            assert follows(model, copy, "").added == 0
            assert follows(model, copy, "COMMIT PREPARED 'sale'").added == 1

            publisher = psycopg.sql.quote(server.url)
            copy.execute(
                f"CREATE SUBSCRIPTION feed CONNECTION {publisher} PUBLICATION everything"
                " WITH (create_slot = off)"
            )
            until(copy, "SELECT FROM sales WHERE basket = 2")
            assert follows(model, copy, "").added == 2
            shop.execute("DELETE FROM sales WHERE item = 'b'; UPDATE sales SET basket = 3 WHERE basket = 2")
            until(copy, "SELECT FROM sales WHERE basket = 3")
            done = follows(model, copy, "")
            assert (done.added, done.updated, done.deleted) == (1, 1, 1)
            shop.execute("TRUNCATE sales")
            until(copy, "SELECT WHERE NOT EXISTS (TABLE sales)")
            follows(model, copy, "", because="truncated")


@also_on_a_query
def test_a_refresh_does_not_scan_the_sales_table(url, shop, model, source):
    shop.execute("""
        CREATE TABLE sales WITH (autovacuum_enabled = off) AS
        SELECT n / 3 AS basket, n % 7 AS item FROM generate_series(0, 29999) AS n
    """)
    model.attach(source, basket="basket", item="item")

    def rows_read():
        # A backend reports its counts when it ends.
        model.close()
        until(
            shop,
            "SELECT WHERE NOT EXISTS (SELECT FROM pg_stat_activity"
            " WHERE datname = current_database() AND application_name = 'incdb')",
        )
        with psycopg.connect(url) as fresh:
            query = "SELECT seq_scan, idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'sales'"
            return fresh.execute(query).fetchone()

    model.refresh()
    if shop.info.server_version < 150000:
        pytest.skip("before PostgreSQL 15 the statistics arrive with a delay")
    shop.execute("INSERT INTO sales SELECT n, 9 FROM generate_series(9951, 10050) AS n")
    shop.execute("SELECT pg_stat_force_next_flush()")
    scans, fetched = rows_read()
    done = model.refresh()
    assert (done.added, done.updated) == (51, 49)
    assert rows_read() == (scans, fetched + 49 * 3 + 100)


@pytest.mark.parametrize("indexed", [True, False])
def test_a_backlog_that_covers_the_table_is_read_in_one_pass(shop, model, indexed):
    shop.execute(
        "CREATE TABLE sales AS SELECT n / 2 AS basket, n % 5 AS item FROM generate_series(0, 3999) AS n"
    )
    model.attach("sales", basket="basket", item="item")
    if not indexed:
        shop.execute(
            "DROP INDEX "
            + shop.execute("SELECT indexname FROM pg_indexes WHERE tablename = 'sales'").fetchone()[0]
        )
    done = follows(model, shop, "UPDATE sales SET basket = basket + 500, item = item + 1 WHERE basket >= 100")
    assert (done.added, done.deleted) == (500, 500)


def test_random_writes_and_migrations_keep_the_model_exact(shop, model):
    shop.execute("""
        CREATE TABLE sales (basket int, item text, quantity int) PARTITION BY LIST (quantity);
        CREATE TABLE few PARTITION OF sales FOR VALUES IN (0, 1);
        CREATE TABLE many PARTITION OF sales DEFAULT
    """)
    model.attach("sales", basket="basket", item="item", where="quantity > 0", max_basket_size=4)
    lines = """
        SELECT basket, item FROM sales AS line WHERE quantity > 0
        AND (SELECT count(DISTINCT item) FROM sales WHERE basket = line.basket AND quantity > 0) <= 4
    """
    writes = [
        *["INSERT INTO sales VALUES ('{key}', '{item}', {n}), ('{key}', 'a', 2), ('{other}', '{item}', 1)"]
        * 6,
        "UPDATE sales SET basket = '{other}' WHERE basket = '{key}'",
        "UPDATE sales SET quantity = {n} WHERE item = '{item}'",
        "UPDATE few SET item = '{item}' WHERE basket = '{key}'",
        "DELETE FROM sales WHERE basket = '{key}' AND item <= '{item}'",
        "SAVEPOINT s; INSERT INTO sales VALUES ('{key}', 'z', 1); ROLLBACK TO s",
    ]
    migrations = [
        "TRUNCATE few",
        "ALTER TABLE sales ALTER basket TYPE text",
        "ALTER TABLE sales ALTER basket TYPE bigint USING basket::bigint",
        "ALTER TABLE many DISABLE TRIGGER USER",
        "ALTER TABLE sales DETACH PARTITION few; DELETE FROM few WHERE item = 'a';"
        " ALTER TABLE sales ATTACH PARTITION few FOR VALUES IN (0, 1)",
    ]
    choose = random.Random(3)
    for _ in range(40):
        with shop.transaction():
            for _ in range(choose.randrange(8)):
                statement = choose.choice(migrations if choose.random() < 0.07 else writes)
                key, other, n = choose.randrange(6), choose.randrange(6), choose.randrange(3)
                shop.execute(statement.format(key=key, other=other, n=n, item=choose.choice("abcdef")))
        model.refresh()
        assert_exact(shop, lines)
