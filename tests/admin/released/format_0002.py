"""The shop that commit e4e6020 left: that of format 0001, with the newer options and a longer history."""

from tests.admin.released import format_0001 as earlier

EVERY_OPTION = (
    "attach till --basket receipt --item sku --key sales.receipt --key receipts.id --where ascii(sku)<>103"
    " --names products(sku,name) --categories products(sku,aisle,department) --value quantity*price"
    " --quantity quantity --customer member --group store --time sold_at --window 36500days"
)
ATTACHED = {
    **earlier.ATTACHED,
    "rich": f"{EVERY_OPTION} --min-count 2",
    "rich_closed": f"{EVERY_OPTION} --min-count 3 --keep closed",
}
LOADED = {
    "files": [
        "load monday.csv --table loaded --catalogue goods.csv --categories goods(item,shelf)",
        "load tuesday.csv --table loaded",
    ],
    "lists": ["load lists.txt --table listed --layout baskets --delimiter ,"],
}
MODELS = (*ATTACHED, *LOADED)
RICHEST = "rich"
FILES = {**earlier.FILES, "goods.csv": "item,name,shelf\na,Apples,fruit\nb,Bread,bakery\nc,Café,drinks\n"}

QUESTIONS = [
    *earlier.QUESTIONS,
    *("TABLE floors", "TABLE item_counts", "TABLE item_categories", "SELECT * FROM generators(0.2)"),
]
OF_EVERY_OPTION = [
    "TABLE groups",
    "TABLE sales_period",
    "SELECT * FROM frequent_itemsets(level => 'aisle')",
    "SELECT * FROM rules(level => 'department')",
    "SELECT * FROM closed_itemsets(level => 'aisle')",
    "SELECT value_of('{a,b}'), value_of('{fruit}', 'aisle') AS aisle, customers_of('{a,b}')",
    "SELECT * FROM trend('{a}', '{b}', 'day')",
    "SELECT * FROM by_group('{a}', '{b}')",
    "SELECT * FROM item_trends('day')",
    "SELECT * FROM item_groups()",
    "SELECT * FROM segment('{South}', since => '2026-01-02 00:00Z')",
]
SAVED = [
    *earlier.SAVED,
    *("TABLE rich.aisles", "TABLE rich.pages", "TABLE incdb.itemsets"),
    *("TABLE public.sellers", "TABLE public.this_week", "TABLE public.week_copy"),
]
ALSO_ASKED = {"public": SAVED, "rich": OF_EVERY_OPTION, "rich_closed": OF_EVERY_OPTION}

RANKED = [
    *earlier.RANKED,
    "SELECT * FROM companions('a')",
    "SELECT * FROM next_purchases('{a}')",
    "SELECT * FROM rising()",
]
BUILT_ON_RANKED = {
    "rich.live_pages": "SELECT * FROM rich.companions(top => 3)",
    "public.shortlist": "SELECT * FROM rich.best_rules(5)",
    "public.kept_shortlist": "SELECT * FROM rich.best_rules(5)",
    "public.beside_apples": "SELECT * FROM rich.companions('a')",
    "public.kept_companions": "SELECT * FROM rich.companions()",
    "public.kept_sellers": "TABLE rich.item_counts",
}
"""Views whose rows follow the newer version, with the columns that they had."""

MORE_SHOP = """
    ALTER TABLE products ADD price numeric, ADD aisle text, ADD department text;
    INSERT INTO products VALUES ('e', 'Eggs'), ('f', 'Figs'), ('x', 'Pasta'), ('y', 'Sauce');
    UPDATE products SET price = ascii(sku) % 7 + 0.25,
        aisle = CASE WHEN sku IN ('a', 'd', 'f') THEN 'fruit' WHEN sku <> 'e' THEN 'aisle ' || sku END,
        department = CASE WHEN sku < 'c' THEN 'fresh' WHEN sku < 'x' THEN 'long life' ELSE 'dinner' END;
    ALTER TABLE receipts ADD member text;
    INSERT INTO receipts
    SELECT id, true, timestamptz '2026-01-01 00:00Z' + id * 37 % 97 * interval '61 minutes'
    FROM generate_series(61, 140) AS id;
    UPDATE receipts SET member = CASE WHEN id % 10 > 0 THEN 'm' || id % 13 END;
    CREATE VIEW till AS
    SELECT store, receipt, sku, quantity, ascii(sku) % 7 + 0.25 AS price, member, sold_at
    FROM sales JOIN receipts ON id = receipt
"""
# The new receipts are dated among the old ones. Pasta and sauce go together, for `best_rules`.
DAY = """
    INSERT INTO sales SELECT 'South', receipt, sku, 1 + receipt % 2
    FROM generate_series(61 + 10 * {day}, 70 + 10 * {day}) AS receipt,
        unnest('{{a,b,c,d,g,x,y}}'::text[]) WITH ORDINALITY AS item (sku, place)
    WHERE CASE WHEN sku >= 'x' THEN receipt % 3 = 0 ELSE random() < 0.7 - 0.11 * place END;
    DELETE FROM sales WHERE receipt = 20 + {day} OR (receipt, sku) = (30 + {day}, 'b');
    INSERT INTO sales VALUES ('South', 59 + 2 * {day}, 'a', -1);
    UPDATE products SET aisle = CASE WHEN {day} % 2 = 0 THEN 'drinks' ELSE 'fruit' END WHERE sku = 'c'
"""
VIEWS = [
    "view create itemsets --materialized --of frequent_itemsets --max-length 3",
    "--model rich view create aisles --materialized --level aisle",
    "--model rich view create pages --materialized --of companions --top 3",
    "--model rich view create live_pages --of companions --top 3",
]
USERS_OWN = """
    CREATE VIEW sellers AS SELECT * FROM rich.item_counts WHERE level IS NULL;
    CREATE MATERIALIZED VIEW kept_sellers AS TABLE rich.item_counts;
    CREATE VIEW shortlist AS SELECT * FROM rich.best_rules(5);
    CREATE MATERIALIZED VIEW kept_shortlist AS SELECT * FROM rich.best_rules(5);
    CREATE VIEW beside_apples AS SELECT * FROM rich.companions('a');
    CREATE MATERIALIZED VIEW kept_companions AS SELECT * FROM rich.companions();
    CREATE VIEW this_week AS SELECT w.*, incdb.names(consequent) FROM incdb.weekly AS w;
    CREATE MATERIALIZED VIEW week_copy AS TABLE incdb.weekly;
    CREATE INDEX by_lift ON incdb.weekly (lift);
    COMMENT ON COLUMN incdb.weekly.lift IS 'Mind small counts.';
    GRANT USAGE ON SCHEMA rich TO released_guest;
    GRANT SELECT ON rich.aisles, rich.pages TO released_guest;
    GRANT SELECT (baskets) ON rich.status TO released_guest
"""

HISTORY = [
    earlier.SHOP,
    MORE_SHOP,
    *(f"incdb --model {model} {command}" for model, command in ATTACHED.items()),
    *(f"incdb --model {model} {command}" for model, loads in LOADED.items() for command in loads),
    earlier.FOLDED_IN,
    *(
        step
        for day in range(6)
        for step in (DAY.format(day=day), *(f"incdb --model {model} refresh" for model in ATTACHED))
    ),
    *(f"incdb {command}" for command in (*earlier.VIEWS, *VIEWS)),
    *(f"incdb --model {model} grant {grant}" for model in MODELS for grant in earlier.GRANTS),
    earlier.USERS_OWN,
    USERS_OWN,
    earlier.BACKLOG,
    DAY.format(day=6),
]
