-- name: may_create
SELECT has_database_privilege(current_database(), 'CREATE') AND current_setting('transaction_read_only') = 'off';

-- name: latest
-- The latest $1 baskets that have an item to hide, but at most half of them. The oldest comes first.
SELECT tid, customer, ARRAY(SELECT code FROM {model}.item WHERE level = 0 AND id = ANY (items)) AS items
FROM (
    SELECT tid, sold_at, customer, items FROM {model}.basket WHERE cardinality(items) > 1
    ORDER BY sold_at DESC NULLS LAST, tid DESC
    LIMIT least($1, (SELECT count(*) / 2 FROM {model}.basket WHERE cardinality(items) > 1))
) AS latest
ORDER BY sold_at NULLS FIRST, tid;

-- name: copy
-- Fills an empty model with what a cart's offers read, from the baskets before the one given. One with the same time may
-- have come later. Today's stock says nothing of the past. An unlogged table is in no publication, and costs no WAL.
ALTER TABLE basket SET UNLOGGED;
ALTER TABLE item SET UNLOGGED;
ALTER TABLE item_tids SET UNLOGGED;
ALTER TABLE category SET UNLOGGED;
ALTER TABLE level SET UNLOGGED;
INSERT INTO source (definition) SELECT definition - 'sellable' FROM {model}.source;
INSERT INTO category TABLE {model}.category;
INSERT INTO basket (digest, basket, tid, items, sold_at, customer)
SELECT b.tid, '', b.tid, b.items, b.sold_at, b.customer
FROM {model}.basket AS b, (SELECT tid, sold_at FROM {model}.basket WHERE tid = {first}) AS first
WHERE cardinality(b.items) > 0
    AND coalesce(b.sold_at < first.sold_at, b.sold_at IS NULL AND (first.sold_at IS NOT NULL OR b.tid < first.tid));
INSERT INTO item_tids (level, id, tids)
SELECT 0, id, array_agg(tid ORDER BY sold_at NULLS FIRST, tid) FROM (SELECT unnest(items) AS id, tid, sold_at FROM basket) AS line
GROUP BY id;
INSERT INTO item (level, id, code, count)
SELECT level, id, code, cardinality(tids) FROM item_tids JOIN {model}.item USING (level, id);
UPDATE level SET baskets = (SELECT count(*) FROM basket), items = (SELECT count(*) FROM item);
ANALYZE basket, item, item_tids, category, level;

-- name: best_sellers
-- It lists an item twice if it goes beyond the recent ones.
SELECT _candidates('popular', NULL, 2 * $1, NULL, NULL);

-- name: offers
SELECT ARRAY(SELECT item FROM offers('cart', $1, $2, $3));
