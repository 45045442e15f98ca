"""Who can use a model: its owner alone, until `grant` gives a role one of four levels."""

import psycopg
import pytest
from psycopg import sql
from psycopg.errors import InsufficientPrivilege

import incdb

FOR_READERS = [
    *("status", "refreshes", "frequent_itemsets", "closed_itemsets", "maximal_itemsets", "rules"),
    *("frequent_itemsets(0.5)", "closed_itemsets(0.5)", "maximal_itemsets(0.5)", "rules(0.5, 0.5)"),
    *("rules(max_consequent => 2, redundant => false)", "negative_rules(0.1, 0.1)", "recommend('{a}', 3)"),
    *("count_of('{a,d}')", "names('{a}')", "best_rules()", "substitutes()", "pairs('{a,b}')"),
    *("floors", "item_counts", "generators(0.5)", "significant_rules()", "_has_option('value')"),
    *("companions('a')", "sales_period", "groups", "item_categories"),
]
FOR_BASKETS = [
    "baskets",
    "changes",
    "complete_itemsets",
    "baskets_with('{a}')",
    "rules_in('{1,2}', 1, 1)",
    "itemsets_in('{1,2}')",
]
FOR_WORKERS = ["basket", "change", "itemset", "tid_array"]

# What lends the owner's rights to a plain reader. None may take or show a TID, a basket key or a query.
LENT_TO_READERS = """
    SELECT relname FROM pg_class
    WHERE relnamespace = 'incdb'::regnamespace AND has_any_column_privilege(%(role)s, oid, 'SELECT')
    UNION
    SELECT proname FROM pg_proc
    WHERE pronamespace = 'incdb'::regnamespace AND prosecdef
        AND has_function_privilege(%(role)s, oid, 'EXECUTE')
"""
REVIEWED = {source.partition("(")[0] for source in FOR_READERS} | {
    "incdb_version",
    "incdb_object",
    "settings",
    "levels",
    "missed",
    "_health",
    "health",
    "offers",
    "all_pages",
    *(f"page_{name}" for name in ("shop", "items", "rules", "companions", "delisting", "next")),
    *("page_periods", "page_trend", "page_groups"),
    "_in_place",
    "_knows_returns",
    "_within",
    "group_differences",
    "range_review",
    "rising_pairs",
    "_time_zone",
    *(
        "substitutes_by_item",
        "are_habits",
        "value_of",
        "customers_of",
        "next_purchases",
        "all_next_purchases",
    ),
    *("trend", "by_group", "item_trends", "item_groups", "rising"),
}


@pytest.fixture
def owned(shop, role):
    """A model whose owner is no superuser, in a database with generous default privileges."""
    owner = role("owner")
    shop.execute(f"GRANT CREATE ON DATABASE {shop.info.dbname} TO {owner.name}")
    with psycopg.connect(owner.url) as connection:
        connection.execute("""
            CREATE SCHEMA store;
            CREATE TABLE store.sales (basket int, item text);
            INSERT INTO store.sales VALUES (1, 'a'), (1, 'b'), (2, 'a'), (2, 'b'), (2, 'c'), (3, 'd');
            CREATE TABLE store.items AS SELECT 'a' AS id, 'apple' AS name;
            ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC;
            ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC;
            ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO pg_monitor
        """)
    with incdb.connect(owner.url) as model:
        model.attach("store.sales", "basket", "item", names="store.items(id,name)")
        yield model


def readable(user):
    allowed = []
    with psycopg.connect(user.url, autocommit=True) as connection:
        for source in FOR_READERS + FOR_BASKETS + FOR_WORKERS:
            try:
                connection.execute(f"SELECT * FROM incdb.{source}")
                allowed.append(source)
            except InsufficientPrivilege:
                pass
    return allowed


def test_a_new_model_is_its_owners_alone(shop, owned, role, command_line):
    stranger = role("stranger")
    assert readable(stranger) == []
    assert "incdb grant" in command_line("--db", stranger.url, "status").err
    others_grants = """
        SELECT count(*) FROM (
            SELECT nspacl, nspowner FROM pg_namespace WHERE nspname = 'incdb'
            UNION ALL SELECT relacl, relowner FROM pg_class
            WHERE relnamespace = 'incdb'::regnamespace AND relname <> 'missed'  -- Any sale may count there.
            UNION ALL SELECT coalesce(proacl, acldefault('f', proowner)), proowner
            FROM pg_proc WHERE pronamespace = 'incdb'::regnamespace
        ) AS object (acl, owner), aclexplode(acl) WHERE grantee <> owner
    """
    assert shop.execute(others_grants).fetchone() == (0,)


def test_each_level_reads_what_it_should_in_both_stores(owned, role):
    reader, analyst, worker = map(role, ("reader", "analyst", "worker"))
    owned.grant(reader.name)
    owned.grant(analyst.name, baskets=True)
    owned.grant(worker.name, worker=True)
    for keep in ("all", "closed"):
        owned.set(keep=keep)
        assert readable(reader) == FOR_READERS
        assert readable(analyst) == FOR_READERS + FOR_BASKETS
        assert readable(worker) == FOR_READERS + FOR_BASKETS + FOR_WORKERS


def test_no_helper_lends_a_reader_the_owners_rights_unreviewed(shop, owned, role):
    reader = role("reader")
    owned.grant(reader.name)
    assert {name for (name,) in shop.execute(LENT_TO_READERS, {"role": reader.name})} == REVIEWED


def test_a_reader_can_query_and_monitor_but_change_nothing(owned, role, command_line):
    reader = role("reader")
    owned.grant(reader.name, baskets=False)
    for command in ("status --max-lag 1min", "rules", "itemsets", "recommend a"):
        assert command_line("--db", reader.url, *command.split()).code == 0, command
    for command in (
        "refresh",
        "watch",
        "verify",
        "set --min-count 2",
        "upgrade",
        "grant public",
        "detach --yes",
    ):
        assert command_line("--db", reader.url, *command.split()).code == 1, command
    assert owned.status().min_count == 1


def test_a_worker_can_refresh_and_verify_and_no_more(shop, owned, role):
    worker = role("worker")
    owned.grant(worker.name, worker=True)
    shop.execute(
        "INSERT INTO store.sales VALUES (4, 'a'), (3, 'a'); DELETE FROM store.sales WHERE basket = 1"
    )
    with incdb.connect(worker.url) as model:
        done = model.refresh()
        assert (done.added, done.updated, done.deleted) == (1, 1, 1)
        assert model.refresh(full=True).baskets == 3
        assert (model.verify(), model.status().health) == ([], "ok")
    with psycopg.connect(worker.url, autocommit=True) as connection:
        for statement in (
            "DELETE FROM store.sales",
            "UPDATE incdb.source SET definition = '{}'",
            "DELETE FROM incdb.source",
            "UPDATE incdb.incdb_version SET version_num = '0'",
            "UPDATE incdb.incdb_object SET level = 1",
            "TRUNCATE incdb.itemset",
            "CREATE TABLE incdb.mine ()",
        ):
            with pytest.raises(InsufficientPrivilege):
                connection.execute(statement)


def test_a_worker_can_refresh_a_view_over_partitions(shop, model, role):
    shop.execute("""
        CREATE TABLE lines (basket int, sku int) PARTITION BY RANGE (basket);
        CREATE TABLE early PARTITION OF lines FOR VALUES FROM (0) TO (10);
        CREATE TABLE products AS SELECT 1 AS sku, 'a' AS class;
        CREATE VIEW sales AS SELECT basket, class FROM lines JOIN products USING (sku)
    """)
    model.attach("sales", "basket", "class", key="lines.basket")
    worker = role("worker")
    model.grant(worker.name, worker=True)
    shop.execute("CREATE TABLE late PARTITION OF lines DEFAULT; INSERT INTO lines VALUES (1, 1), (11, 1)")
    model.refresh()
    shop.execute("INSERT INTO lines VALUES (2, 1), (12, 1)")
    with incdb.connect(worker.url) as workers:
        assert workers.refresh().baskets == 4


def test_grant_says_what_stands_in_its_way(shop, role, url, cli):
    owner, worker = role("owner"), role("worker")
    shop.execute(f"""
        CREATE TABLE sales (basket int PRIMARY KEY, item text);
        GRANT SELECT, TRIGGER ON sales TO {owner.name};
        CREATE SCHEMA incdb AUTHORIZATION {owner.name}
    """)
    shop.execute(f"ALTER TABLE sales OWNER TO {owner.name}")
    with incdb.connect(owner.url) as model:
        model.attach("sales", "basket", "item")
        shop.execute("ALTER TABLE sales OWNER TO CURRENT_USER")
        shop.execute(f"GRANT SELECT ON sales TO {owner.name}")
        with pytest.raises(incdb.Error, match=f"GRANT SELECT ON public.sales TO {worker.name}"):
            model.grant(worker.name, worker=True)
    assert readable(worker) == []
    assert "CREATE ROLE" in cli("grant", "nobody at all").err
    assert cli("grant", worker.name, "--baskets", "--worker").code == 2


def test_odd_names_stay_text_in_every_command(shop, url, role, command_line):
    odd = """a "b' %s $1 {x} \\; Ж名"""
    schema, table, basket, item, name = (f"{word} {odd}" for word in ("s", "t", "b", "i", "m"))
    worker = role(odd)
    sales = sql.Identifier(schema, table)
    shop.execute(
        sql.SQL("CREATE SCHEMA {}; CREATE TABLE {} ({} text, {} text)").format(
            sql.Identifier(schema), sales, sql.Identifier(basket), sql.Identifier(item)
        )
    )
    sell = sql.SQL("INSERT INTO {} VALUES ({}, {})").format(sales, odd, odd + "\x1b")
    with incdb.connect(url, name) as model:
        model.attach(sales.as_string(), *(sql.Identifier(column).as_string() for column in (basket, item)))

    def run(as_url, *arguments):
        return command_line("--db", as_url, "--model", name, *arguments)

    assert run(url, "grant", worker.name, "--worker").code == 0
    shop.execute(sell)
    assert shop.execute(sql.SQL("SELECT basket FROM {}.changes").format(sql.Identifier(name))).fetchall() == [
        (odd,)
    ]
    for command in ("refresh", "verify", "status"):
        assert run(worker.url, command).code == 0, command
    assert name in run(worker.url, "status").out
    assert run(url, "upgrade").code == 0
    shop.execute(
        sql.SQL("UPDATE {}.tally SET counts = array_fill(2, ARRAY[32])").format(sql.Identifier(name))
    )
    report = run(worker.url, "verify").out
    assert "Ж名\\x1b" in report and "\x1b" not in report
    assert run(url, "detach", "--yes").code == 0


def test_the_role_that_created_the_owner_is_not_the_owner(shop, owned, role):
    if shop.info.server_version < 160000:
        pytest.skip("a membership that gives no rights needs PostgreSQL 16")
    worker = role("worker")
    owner = owned.db.connection.info.user
    shop.execute(f"GRANT {owner} TO {worker.name} WITH ADMIN true, INHERIT false, SET false")
    owned.grant(worker.name, worker=True)
    shop.execute("VACUUM FULL store.sales")
    shop.execute("ALTER TABLE store.sales ALTER item TYPE varchar")
    with incdb.connect(worker.url) as model:
        assert model.refresh().baskets == 3
        with pytest.raises(incdb.Error, match=f"as the role '{owner}'"):
            model.upgrade()
