"""A shop as a released incdb left it: its dump, and the answers that it gave. `make.py` writes both."""

import json
import lzma
from pathlib import Path

DUMP = Path(__file__).with_name("shop.sql.xz")
ANSWERS = Path(__file__).with_name("answers.json.xz")

ROLES = ("released_owner", "released_reader", "released_analyst", "released_worker")

ATTACHED = {
    "incdb": "attach sales --basket receipt --item sku --names products(sku,name)",
    "closed": "attach sales --basket store,receipt --item sku --keep closed --min-count 3"
    " --max-basket-size 5",
    "recent": "attach paid --basket receipt --item sku --key sales.receipt --key receipts.id"
    " --where quantity>0 --time sold_at --window 36500days --min-support 0.1 --max-length 3",
}
LOADED = {
    "files": ["load monday.csv --table loaded", "load tuesday.csv --table loaded"],
    "lists": ["load lists.txt --table listed --delimiter ,"],
}
MODELS = (*ATTACHED, *LOADED)
FILES = {
    "monday.csv": "order_id,item\n1,a\n1,b\n2,a\n2,b\n2,c\n3,b\n3,c\n",
    "tuesday.csv": "order_id,item\n4,a\n4,b\n5,b\n5,c\n5,d\n6,a\n6,b\n6,c\n",
    "lists.txt": "a,b,c\na,b\nb,c,d\na,b\nc\n",
}

QUESTIONS = [
    "SELECT baskets, items, itemsets, min_count, min_support, floor, keep, max_length, left_out FROM status",
    # After a restore, the log also has an entry with no basket.
    "SELECT basket, action FROM changes WHERE action <> 'alter'",
    "SELECT added, updated, deleted FROM refreshes",
    "SELECT basket, items FROM baskets",
    "SELECT items, count, ARRAY(SELECT basket FROM baskets WHERE tid = ANY (tids) ORDER BY basket COLLATE"
    ' "C") AS baskets FROM complete_itemsets',
    *(f"TABLE {kind}_itemsets" for kind in ("frequent", "closed", "maximal")),
    *(f"SELECT * FROM {kind}_itemsets(0.2)" for kind in ("frequent", "closed", "maximal")),
    "TABLE rules",
    "SELECT * FROM rules(0.15, 0.3, NULL, '{a}', 2, false)",
    "SELECT antecedent, consequent, m.* FROM rules(0.2),"
    " measures(count, antecedent_count, consequent_count, 99) m",
    "SELECT * FROM negative_rules(0.2, 0.4)",
    "SELECT * FROM pairs('{a,c,f}')",
    "SELECT count_of('{a,b}') AS common, count_of('{e,f}') AS rare, names('{a,f}')",
    "SELECT * FROM baskets_with('{a,c}')",
    "SELECT * FROM rules_in(ARRAY(SELECT basket FROM baskets_with('{b}')), 0.4)",
]
"""Asked of every model."""

SAVED = [
    "TABLE incdb.strong",
    "TABLE incdb.marketing",
    "TABLE incdb.weekly",
    "TABLE incdb.lacking",
    "TABLE closed.largest",
    "TABLE public.storefront",
    "TABLE public.digest",
]


def answers(connection):
    """The rows of every question, by column name."""
    found = {}
    for model, queries in (*((model, QUESTIONS) for model in MODELS), ("public", SAVED)):
        with connection.transaction():
            connection.execute(f"SET LOCAL search_path = {model}; SET LOCAL TimeZone = UTC")
            for query in queries:
                rows = connection.execute(f"SELECT to_json(answer) FROM ({query}) AS answer")
                found[f"{model}: {query}"] = [row for (row,) in rows]
    return found


def recorded():
    """The answers as dumped, and after a refresh of each model."""
    return json.loads(lzma.decompress(ANSWERS.read_bytes()))
