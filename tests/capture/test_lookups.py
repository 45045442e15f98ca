"""--sellable and --pins, which are read when asked, and the storefront's role."""

import json

import psycopg
import pytest

import incdb
from tests.shops import follows


@pytest.fixture
def stocked(shop, model):
    shop.execute("""
        CREATE TABLE sales AS SELECT 1 AS basket, generate_series(1, 3) AS item;
        CREATE TABLE stock (id int, channel text);
        INSERT INTO stock VALUES (1, 'web'), (1, 'till'), (2, 'till'), (7, 'web'), (8, NULL), (NULL, 'web');
        CREATE TABLE pins (id int, other int, place text);
        INSERT INTO pins VALUES
            (1, 7, '10'), (1, 2, '9'), (1, 7, '11'), (1, 3, NULL), (1, NULL, '0'), (2, 1, '1')
    """)
    model.attach("sales", "basket", "item", sellable="stock(id,channel)", pins="pins(id,other,place)")
    return model


def sellable(shop, candidates=None, channel=None):
    found = shop.execute("SELECT incdb._sellable(%s, %s)", [candidates, channel])
    return "".join(sorted(code for (code,) in found))


def pins(shop, item):
    return shop.execute("SELECT * FROM incdb._pins(%s)", [item]).fetchall()


def test_sellable_items_are_matched_as_text_in_their_channel(stocked, shop):
    assert (sellable(shop), sellable(shop, None, "web"), sellable(shop, None, "it's")) == ("1278", "17", "")
    assert sellable(shop, ["1", "1", "3", "007", None]) == "1"
    assert sellable(shop, ["2", "no ' number %s", "7"], "till") == "2"
    assert sellable(shop, []) == ""
    shop.execute("ALTER TABLE stock ALTER id TYPE text; DELETE FROM stock WHERE id = '1'")
    assert (sellable(shop, ["1", "2"]), stocked.status().pending) == ("2", 0)

    for option, expected in (("stock(id)", ("278", "27")), ("none", ("123", "2"))):
        stocked.set(sellable=option)
        assert (sellable(shop), sellable(shop, ["2", "7", "2"])) == expected
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="knows no channels"):
            sellable(shop, ["1"], "web")
    assert shop.execute("TABLE incdb.refreshes").rowcount == 1


@pytest.mark.parametrize("kind", ["int", "varchar(9)", "citext"])
def test_candidates_are_found_through_the_shops_index(stocked, shop, kind):
    shop.execute(f"""
        CREATE EXTENSION citext;
        CREATE TABLE many AS SELECT n::text::{kind} AS id FROM generate_series(1, 9000) AS n;
        CREATE INDEX ON many (id); ANALYZE many
    """)
    stocked.set(sellable="many(id)")
    scans = "SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'many'"
    with shop.transaction():
        before = shop.execute(scans).fetchone()
        assert (sellable(shop, ["5", "9001"]), shop.execute(scans).fetchone()) == ("5", before)


def test_pins_come_once_each_in_the_order_of_their_rank(stocked, shop):
    assert pins(shop, "1") == [("2", 1), ("7", 2), ("3", 3)]
    assert pins(shop, "01") == pins(shop, "x") == pins(shop, None) == []
    shop.execute("ALTER TABLE pins ALTER place TYPE float8 USING -1e20 * place::int")
    assert pins(shop, "1") == [("7", 1), ("2", 2), ("3", 3)]
    stocked.set(pins="none")
    assert pins(shop, "1") == []


def test_a_table_that_cannot_be_read_is_an_error_but_stops_no_refresh(stocked, shop, role):
    worker = role("worker")
    stocked.grant(worker.name, worker=True)
    with incdb.connect(worker.url) as working:
        assert working.status().warnings == []
        shop.execute("ALTER TABLE stock RENAME TO away; ALTER TABLE pins DROP place")
        with pytest.raises(psycopg.Error, match=r"public\.stock of --sellable cannot be read"):
            sellable(shop, ["1"])
        follows(working, shop, "INSERT INTO sales VALUES (2, 1)")
        status = working.status()
    first, second = status.warnings
    assert (status.health, "public.stock" in first, '"place" does not exist' in second) == ("ok", True, True)
    shop.execute("ALTER TABLE away RENAME TO stock; CREATE VIEW failing AS SELECT id / 0 AS id FROM stock")
    assert sellable(shop, ["1"]) == "1"

    for options, complaint in (
        ({"sellable": "failing(id)"}, "division by zero"),
        ({"sellable": "stock"}, "--sellable is written"),
        ({"pins": "pins(id,other)"}, "--pins is written"),
    ):
        with pytest.raises(incdb.Error, match=complaint):
            stocked.set(**options)
    assert "--sellable 'public.stock(id,channel)'" in stocked.status().definition


def test_a_storefront_sees_health_and_no_count(stocked, shop, role, cli, command_line):
    storefront = role("storefront")
    assert cli("grant", storefront.name, "--storefront").code == 0
    shop.execute("UPDATE incdb.incdb_version SET scripts = 'older'")
    assert stocked.upgrade()
    stocked.refresh()

    shown = json.loads(command_line("--db", storefront.url, "status", "--json").out)
    assert {name for name, value in shown.items() if value} == {"model", "health", "knowledge_date"}
    lines = command_line("--db", storefront.url, "status").out.splitlines()
    assert [line.split()[0] for line in lines] == ["Model", "Knowledge", "Lag", "Health"]
    usable = """
        SELECT relname FROM pg_class
        WHERE relnamespace = 'incdb'::regnamespace AND relname <> 'missed'
            AND has_any_column_privilege(%(role)s, oid, 'SELECT')
        UNION SELECT proname FROM pg_proc
        WHERE pronamespace = 'incdb'::regnamespace AND has_function_privilege(%(role)s, oid, 'EXECUTE')
    """
    names = {name for (name,) in shop.execute(usable, {"role": storefront.name}) if "offers" not in name}
    assert names == {"health", "_health", "incdb_version"}
    assert storefront.name in cli("detach", "--yes").err
