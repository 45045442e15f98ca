-- name: by_key
-- Rows are changed through their keys, whatever the statistics say of the tables' sizes.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;

-- name: item_arrays
-- Every item with its TIDs. All else can be mined from these.
COPY (
    SELECT items, (SELECT tids FROM tid_array WHERE key = itemset.key) || flips
    FROM itemset
    WHERE cardinality(items) = 1
) TO STDOUT (FORMAT binary);

-- name: hashes
SELECT string_agg(int8send(hashtextextended(item COLLATE "C", $2)), '' ORDER BY place)
FROM unnest($1::text[]) WITH ORDINALITY AS given (item, place);

-- name: delete_baskets
DELETE FROM basket WHERE tid = ANY ($1::int[]);

-- name: copy_baskets
COPY basket (tid, items, digest, basket, key_parts, oldest) FROM STDIN (FORMAT binary);

-- name: left_out
SELECT count(*) AS baskets FROM basket WHERE cardinality(items) = 0;

-- name: renumber
-- Number the baskets from 1 in their order, and return their old TIDs.
WITH numbered AS (
    SELECT tid, row_number() OVER (ORDER BY tid) AS place FROM basket
), moved AS (
    UPDATE basket SET tid = place FROM numbered WHERE basket.tid = numbered.tid AND basket.tid <> place
)
SELECT coalesce(string_agg(int4send(tid), '' ORDER BY tid), '') FROM numbered;

-- name: change
-- Update the itemsets in $1, delete those in $8, and return how many rows there were. An itemset's new
-- flips are $7[first:last], unless its array is to be written whole. $9 has the arrays that are outdated.
WITH given AS (
    SELECT
        unnest($1::int8[]) AS key, unnest($2::int[]) AS count, unnest($3::int[]) AS extension_count,
        unnest($4::bool[]) AS whole, unnest($5::int[]) AS first, unnest($6::int[]) AS last
), updated AS (
    UPDATE itemset
    SET count = given.count,
        extension_count = given.extension_count,
        flips = CASE WHEN whole THEN '{}' ELSE flips || ($7::int[])[first:last] END
    FROM given
    WHERE itemset.key = given.key
    RETURNING 1
), deleted AS (
    DELETE FROM itemset WHERE key = ANY ($8::int8[]) RETURNING 1
), emptied AS (
    DELETE FROM tid_array WHERE key = ANY ($9::int8[])
)
SELECT (SELECT count(*) FROM updated) + (SELECT count(*) FROM deleted);

-- name: copy_itemsets
COPY itemset (key, count, extension_count, items) FROM STDIN (FORMAT binary);

-- name: copy_tid_arrays
COPY tid_array (key, tids) FROM STDIN (FORMAT binary);

-- name: prune
-- Raise the floor to $1, and return the itemsets and cells that went.
WITH deleted AS (
    DELETE FROM itemset
    WHERE count < $1 AND cardinality(items) > 1
    RETURNING key, count + cardinality(items) AS cells
), emptied AS (
    DELETE FROM tid_array USING deleted WHERE tid_array.key = deleted.key
), no_longer_extended AS (
    UPDATE itemset SET extension_count = 0
    WHERE extension_count BETWEEN 1 AND $1 - 1 AND (count >= $1 OR cardinality(items) = 1)
)
SELECT count(*), coalesce(sum(cells), 0)::int8 FROM deleted;

-- name: clear
-- TRUNCATE would make readers wait, and show an empty model to older snapshots.
DELETE FROM itemset;
DELETE FROM tid_array;

-- name: indexes
-- How to drop and create the indexes of the store, if this role owns it. Partial ones have few rows.
SELECT relname, format('DROP INDEX %s', indexrelid::regclass) AS dropping, pg_get_indexdef(indexrelid) AS creating
FROM pg_index JOIN pg_class ON pg_class.oid = indrelid
WHERE indrelid = ANY ('{basket,itemset,tid_array}'::regclass[]) AND indpred IS NULL
    AND pg_has_role(relowner, 'USAGE');

-- name: lock_out
-- All at once and without waiting, so that no reader can be caught in a deadlock.
SAVEPOINT try;
LOCK TABLE basket, itemset, tid_array NOWAIT;
RELEASE SAVEPOINT try;
SET LOCAL maintenance_work_mem = '256MB';

-- name: analyze
-- A small sample, for the plans of the first queries. A mere worker leaves this to autovacuum.
SET LOCAL default_statistics_target = 10;
ANALYZE (SKIP_LOCKED) itemset, tid_array, basket;
