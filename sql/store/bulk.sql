-- name: by_key
-- Rows are changed through their keys, whatever the statistics say of the tables' sizes.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;

-- name: copy
COPY {} ({}) FROM STDIN (FORMAT binary);

-- name: indexes
-- How to drop and create the indexes of the large tables, if this role owns them. Partial ones would each cost a scan.
SELECT relname, format('DROP INDEX %s', indexrelid::regclass) AS dropping, pg_get_indexdef(indexrelid) AS creating
FROM pg_index JOIN pg_class ON pg_class.oid = indrelid
WHERE indrelid = ANY ('{basket,category_basket,itemset,tally,tid_array}'::regclass[]) AND indpred IS NULL
    AND pg_has_role(relowner, 'USAGE');

-- name: lock_out
-- All at once and without waiting, so that no reader can be caught in a deadlock.
LOCK TABLE basket, category_basket, itemset, tally, tid_array NOWAIT;
SET LOCAL maintenance_work_mem = '256MB';

-- name: clear
-- TRUNCATE would make readers wait, and show an empty model to older snapshots.
DELETE FROM category_basket;
DELETE FROM item;
DELETE FROM item_tids;
DELETE FROM item_latest;
DELETE FROM itemset;
DELETE FROM tally;
DELETE FROM tid_array;
DELETE FROM tid_journal;

-- name: analyze
-- A small sample, for the plans of the first queries. A mere worker leaves this to autovacuum.
SET LOCAL default_statistics_target = 10;
ANALYZE (SKIP_LOCKED) model, level, item, item_tids, basket, category_basket, itemset, tally, tid_array;
