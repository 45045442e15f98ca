"""The shop that commit b42022c left. `make.py` says how to read `HISTORY`."""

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
RICHEST = "recent"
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
ALSO_ASKED = {"public": SAVED}
"""Of one schema each."""

RANKED = [
    "SELECT * FROM recommend('{a,b}')",
    "SELECT * FROM substitutes()",
    "SELECT * FROM best_rules()",
    "SELECT * FROM significant_rules(alpha => 0.9)",
    "SELECT * FROM compare_rules(ARRAY(SELECT baskets_with('{a}')), ARRAY(SELECT baskets_with('{b}')))",
]
"""A later version may answer these otherwise, so a fresh model is their measure."""

SHOP = """
    CREATE TABLE products (sku text PRIMARY KEY, name text);
    INSERT INTO products VALUES ('a', 'Apples'), ('b', 'Bread'), ('c', 'Café'), ('d', 'Dates');
    CREATE TABLE receipts AS
    SELECT id, id % 9 > 0 AS paid, CASE WHEN id % 7 = 0 THEN timestamptz '1900-01-01 00:00Z'
        ELSE timestamptz '2026-01-01 00:00Z' + id * interval '1 hour' END AS sold_at
    FROM generate_series(1, 60) AS id;
    ALTER TABLE receipts ADD PRIMARY KEY (id);
    SELECT setseed(0.25);
    CREATE TABLE sales AS
    SELECT CASE WHEN receipt % 2 = 0 THEN 'North, "old"' ELSE 'South' END AS store, receipt, sku,
        CASE WHEN random() < 0.05 THEN -1 ELSE 1 END AS quantity
    FROM generate_series(1, 48) AS receipt,
        unnest('{a,b,c,d,e,f,É}'::text[]) WITH ORDINALITY AS item (sku, place)
    WHERE receipt = 5 OR random() < 0.85 - 0.11 * place;
    CREATE VIEW paid AS SELECT receipt, sku, quantity, sold_at
    FROM sales JOIN receipts ON id = receipt WHERE paid
"""
FOLDED_IN = """
    DELETE FROM sales WHERE receipt IN (1, 8) OR (receipt, sku) = (3, 'a');
    INSERT INTO sales VALUES ('South', 49, 'a', 1), ('South', 49, 'b', 1),
        ('South', 49, 'rare', 1), ('South', 3, 'f', 1)
"""
BACKLOG = """
    DELETE FROM sales WHERE receipt = 2;
    UPDATE sales SET sku = 'new' WHERE (receipt, sku) = (49, 'rare');
    INSERT INTO sales VALUES ('South', 51, 'a', 1), ('South', 51, 'c', 1);
    UPDATE receipts SET paid = NOT paid WHERE id IN (9, 10)
"""
VIEWS = [
    "view create strong --min-support 0.1 --min-confidence 0.5 --min-lift 1.05 --no-redundant",
    "view create marketing --containing a --min-count 3",
    "view create weekly --materialized --min-confidence 0.9",
    "view create lacking --materialized --of negative_rules --min-support 0.1 --min-confidence 0.8",
    "--model closed view create largest --materialized --of maximal_itemsets",
]
USERS_OWN = """
    COMMENT ON VIEW incdb.marketing IS 'For marketing.';
    COMMENT ON TABLE closed.largest IS 'For the buyers.';
    COMMENT ON VIEW incdb.rules IS 'Ask the analysts.';
    CREATE VIEW storefront AS
    SELECT *, incdb.names(consequent) FROM incdb.rules(0.1, 0.6) WHERE cardinality(antecedent) = 1;
    GRANT SELECT ON storefront TO released_reader;
    CREATE MATERIALIZED VIEW digest AS SELECT items, count FROM closed.frequent_itemsets WHERE length = 2;
    CREATE UNIQUE INDEX ON digest (items)
"""
GRANTS = ("released_reader", "released_analyst --baskets", "released_worker --worker")

HISTORY = [
    SHOP,
    *(f"incdb --model {model} {command}" for model, command in ATTACHED.items()),
    *(f"incdb --model {model} {command}" for model, loads in LOADED.items() for command in loads),
    FOLDED_IN,
    *(f"incdb --model {model} refresh" for model in MODELS),
    *(f"incdb {command}" for command in VIEWS),
    *(f"incdb --model {model} grant {grant}" for model in MODELS for grant in GRANTS),
    USERS_OWN,
    BACKLOG,
]
