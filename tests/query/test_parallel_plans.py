"""An answer does not depend on whether the server shares the work out. Its workers judge the reader alike."""

import psycopg
import pytest

from tests.questions import churned, either_store

IN_WORKERS = """
    SET max_parallel_workers_per_gather = 2; SET parallel_leader_participation = off;
    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0; SET min_parallel_index_scan_size = 0
"""
SOURCES = (
    "rules",
    "rules WHERE antecedent = '{a}'",
    "rules(redundant => false)",
    "rules(top => 9)",
    "rules(redundant => false, order_by => 'lift', top => 9)",
    "frequent_itemsets",
    "closed_itemsets",
    "maximal_itemsets",
    "generators()",
    "best_rules()",
    "companions()",
    "substitutes()",
)


def answers(connection):
    return {
        source: sorted(connection.execute(f"SELECT row::text FROM (SELECT * FROM incdb.{source}) AS row"))
        for source in SOURCES
    }


@either_store
@pytest.mark.parametrize(
    ("becoming", "fewest"), [("RESET ROLE", 1), ("SET ROLE {}", 2), ("SET incdb.plain_reader = on", 2)]
)
def test_workers_answer_as_one_process_does(mined, shop, url, role, keep, becoming, fewest):
    model, _ = churned(mined, shop, 3, keep=keep)
    reader = role("reader")
    model.grant(reader.name)
    shop.execute("ANALYZE")
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        connection.execute(becoming.format(reader.name))
        connection.execute("SET max_parallel_workers_per_gather = 0")
        alone = answers(connection)
        connection.execute(IN_WORKERS)
        assert "Gather" in str(connection.execute("EXPLAIN SELECT * FROM incdb.rules").fetchall())
        assert answers(connection) == alone
        assert connection.execute("SELECT min(count) FROM incdb.rules").fetchall() == [(fewest,)]
