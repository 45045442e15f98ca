-- name: categories
SELECT item, level, category FROM item_categories;

-- name: plain_reader
SET LOCAL incdb.plain_reader = on;

-- name: companions
-- This and the next two give each product's first $1, in order, as the page reads them.
SELECT item, companion, count, lift, confidence, via FROM companions(top => $1) ORDER BY rank;

-- name: substitutes
SELECT item, substitute FROM substitutes_by_item($1) ORDER BY rank;

-- name: next_purchases
SELECT item, next_item, count, lift, confidence FROM all_next_purchases($1) ORDER BY rank;

-- name: trends
SELECT item, period, count FROM item_trends($1, $2::text[]) WHERE period = ANY ($3::date[]);

-- name: pairs
-- Each pair of these products once.
SELECT antecedent, consequent, count, lift FROM pairs($1::text[]) WHERE count > 1 AND antecedent < consequent;
