-- The store. `docs/how-it-works.md` gives the reasons for its shape. Rows of format 0001 are carried over as they are.

ALTER TABLE basket RENAME TO old_basket;
ALTER TABLE itemset RENAME TO old_itemset;
ALTER TABLE tid_array RENAME TO old_tid_array;

-- Level 0 is the products, and each column of --categories is one more. `incdb.store.state` explains the columns.
CREATE TABLE level (
    level smallint NOT NULL,
    name text,
    baskets int NOT NULL,
    items int NOT NULL,
    floors int[] NOT NULL,
    stored_floors int[] NOT NULL,
    automatic boolean NOT NULL,
    itemsets bigint[] NOT NULL,
    cells bigint[] NOT NULL,
    peak_itemsets bigint[] NOT NULL,
    peak_cells bigint[] NOT NULL,
    churn bigint NOT NULL,
    waste_bytes bigint NOT NULL
);

-- Every item that is in some basket, under the number by which baskets list it. A TID belongs to the item if it is
-- in `item_tids.tids || flips` an odd number of times: a refresh appends to the short array, and seldom rewrites the long.
CREATE TABLE item (
    id int NOT NULL, count int NOT NULL, level smallint NOT NULL, code text NOT NULL, flips int[] NOT NULL DEFAULT '{}'
) WITH (fillfactor = 50, toast_tuple_target = 8160);
CREATE TABLE item_tids (id int NOT NULL, level smallint NOT NULL, tids int[] NOT NULL);

-- `items` ascend, and `amounts` has their values in millionths. `digest` hashes the key in the source's type, and
-- `key_parts` has the columns of a compound key. `oldest` is the time of the basket's first row to leave the window.
-- A basket that is `too_large`, or wholly returned, has no items and counts nowhere.
CREATE TABLE basket (
    digest bigint NOT NULL,
    tid int NOT NULL,
    items int[] NOT NULL,
    basket text NOT NULL,
    too_large boolean,
    amounts bigint[],
    key_parts text[],
    oldest timestamptz,
    sold_at timestamptz,
    customer text,
    group_name text
);
CREATE TABLE category_basket (tid int NOT NULL, level smallint NOT NULL, items int[] NOT NULL, amounts bigint[]);

-- The model's copy of --categories: `names[level]`. A row is `moved` from when it changes until its baskets follow.
CREATE TABLE category (code text NOT NULL, names text[], moved boolean NOT NULL DEFAULT true);

-- `key` is the XOR of the items' hashes, whose seed is `model.seed + (level << 32)`. Itemsets that are written together
-- share a `block`, and each has the element `slot` of that block's arrays. A slot is never given out again.
CREATE TABLE itemset (
    key bigint NOT NULL, block bigint NOT NULL, length int NOT NULL, slot smallint NOT NULL, level smallint NOT NULL,
    items text[] NOT NULL
);

-- The part of a block that a refresh updates. No count in it is above `highest`. `amounts` are values in millionths.
-- In a closed store, an extension count is the highest count of a proper superset, or less than the floor if that is.
CREATE TABLE tally (
    block bigint NOT NULL,
    highest int NOT NULL,
    level smallint NOT NULL,
    counts int[] NOT NULL,
    extension_counts int[],
    amounts bigint[]
) WITH (fillfactor = 50);

-- The TIDs of a block's itemsets of two or more items, packed as `incdb.store.packing` describes. A slot's run ends at
-- `ends[slot]`. The TIDs that came or went later are in the journal's rows whose `number`, which was then the
-- model's `last_block`, reaches the block's.
CREATE TABLE tid_array (block bigint NOT NULL, level smallint NOT NULL, ends int[] NOT NULL, packed bytea NOT NULL);
CREATE TABLE tid_journal (
    number bigint NOT NULL, level smallint NOT NULL, keys bigint[] NOT NULL, ends int[] NOT NULL, packed bytea NOT NULL
);

-- The baskets that each recent refresh changed, as 32-bit TIDs, or NULL for too many. A worker catches up by these.
CREATE TABLE revision (number bigint NOT NULL, stamp bigint NOT NULL, tids bytea);

-- Numbers do not compress. Vacuum's truncation would make readers wait. No plan depends on the values of the long
-- columns, and they would be most of ANALYZE's work.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{item, item_tids, basket, category_basket, itemset, tally, tid_array, tid_journal}'::text[] LOOP
        EXECUTE format('ALTER TABLE %I SET (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.05)', name);
    END LOOP;
END $$;
ALTER TABLE item ALTER flips SET STORAGE EXTERNAL, ALTER flips SET STATISTICS 0;
ALTER TABLE item_tids ALTER tids SET STORAGE EXTERNAL, ALTER tids SET STATISTICS 0;
ALTER TABLE tally ALTER counts SET STATISTICS 0, ALTER extension_counts SET STATISTICS 0, ALTER amounts SET STATISTICS 0;
ALTER TABLE tid_array ALTER packed SET STORAGE EXTERNAL, ALTER packed SET STATISTICS 0, ALTER ends SET STATISTICS 0;
ALTER TABLE tid_journal
    ALTER keys SET STORAGE EXTERNAL, ALTER ends SET STORAGE EXTERNAL, ALTER packed SET STORAGE EXTERNAL,
    ALTER keys SET STATISTICS 0, ALTER ends SET STATISTICS 0, ALTER packed SET STATISTICS 0;
ALTER TABLE basket
    ALTER items SET STATISTICS 0, ALTER amounts SET STATISTICS 0, ALTER basket SET STATISTICS 0,
    ALTER key_parts SET STATISTICS 0;
ALTER TABLE category_basket ALTER items SET STATISTICS 0, ALTER amounts SET STATISTICS 0;

-- The rows of format 0001

SET LOCAL work_mem = '64MB';

CREATE VIEW old_tids AS
SELECT key, items, count, CASE WHEN flips = '{}' THEN tids ELSE ARRAY(
    SELECT tid FROM unnest(tids || flips) AS tid GROUP BY tid HAVING count(*) % 2 = 1 ORDER BY tid
) END AS tids
FROM old_itemset JOIN old_tid_array USING (key);

WITH single AS (SELECT row_number() OVER () - 1 AS id, * FROM old_tids WHERE cardinality(items) = 1),
listed AS (INSERT INTO item_tids SELECT id, 0, tids FROM single)
INSERT INTO item SELECT id, count, 0, items[1] FROM single;
ANALYZE item;

INSERT INTO basket (digest, tid, items, basket, too_large, key_parts, oldest)
SELECT digest, tid, coalesce(numbers, '{}'), basket, nullif(items = '{}', false), key_parts, oldest
FROM old_basket LEFT JOIN (
    SELECT tid, array_agg(id ORDER BY id) AS numbers
    FROM (SELECT tid, unnest(items) AS code FROM old_basket) AS line JOIN item USING (code)
    GROUP BY tid
) AS numbered USING (tid)
ORDER BY tid;

INSERT INTO itemset SELECT key, place / 32, cardinality(items), place % 32 + 1, 0, items
FROM (SELECT key, items, row_number() OVER () - 1 AS place FROM old_itemset) AS placed;

INSERT INTO tally
SELECT block, max(count), 0, array_agg(count ORDER BY slot),
    CASE (SELECT keep FROM model) WHEN 'closed' THEN array_agg(extension_count ORDER BY slot) END, NULL
FROM itemset JOIN old_itemset USING (key) GROUP BY block;

CREATE INDEX itemset_by_block ON itemset (block);
ANALYZE itemset;

INSERT INTO tid_array
SELECT block, 0, runs.* FROM tally, LATERAL (
    SELECT array_agg(ending::int ORDER BY slot), string_agg(run, '' ORDER BY slot)
    FROM (
        SELECT slot, run, sum(octet_length(run)) OVER (ORDER BY slot) AS ending
        FROM itemset, LATERAL (
            SELECT coalesce(string_agg(CASE
                WHEN gap < 32768 THEN substr(int4send(gap), 3)
                ELSE int4send((1 << 31) | (gap >> 15 << 16) | (gap & 32767))
            END, ''), '') AS run
            FROM (
                SELECT tid - lag(tid, 1, 0) OVER () AS gap
                FROM unnest((SELECT tids FROM old_tids WHERE key = itemset.key AND length > 1)) AS tid
            ) AS gaps
        ) AS packed
        WHERE block = tally.block
    ) AS placed
) AS runs;

-- An automatic floor gets peaks so high that the next change has it chosen anew, for each length.
INSERT INTO level
SELECT 0, NULL, baskets, items, ARRAY[min_count], ARRAY[stored_count], num_nonnulls(pinned_count, pinned_support) = 0,
    sizes.itemsets, sizes.cells, array_fill(1::bigint << 40, '{6}'), sizes.cells, 0, 0
FROM model, (
    SELECT array_agg(coalesce(itemsets, 0) ORDER BY length) AS itemsets, array_agg(coalesce(cells, 0) ORDER BY length) AS cells
    FROM generate_series(2, 7) AS length LEFT JOIN (
        SELECT least(length, 7) AS length, count(*) AS itemsets, sum(counts[slot]::bigint + length) AS cells
        FROM itemset JOIN tally USING (block) GROUP BY 1
    ) AS found USING (length)
) AS sizes;

DROP VIEW old_tids;
DROP TABLE old_basket, old_itemset, old_tid_array;
ALTER TABLE model
    DROP min_count, DROP stored_count, DROP baskets, DROP items, DROP itemsets, DROP cells, DROP churn,
    ADD valued boolean NOT NULL DEFAULT false, ADD revision bigint NOT NULL DEFAULT 0;
-- An UPDATE would fail under a publication of all tables.
DO $$ BEGIN
    EXECUTE format('ALTER TABLE model ADD last_block bigint NOT NULL DEFAULT %s', (SELECT count(*) FROM tally));
END $$;
ALTER TABLE model ALTER last_block SET DEFAULT 0;

-- These two also tell the planner, even straight after a restore, how few rows there are.
CREATE UNIQUE INDEX model_has_one_row ON model ((true));
CREATE INDEX level_by_number ON level (level);
CREATE INDEX item_by_id ON item (level, id);
CREATE INDEX item_by_code ON item USING hash (code);
CREATE INDEX item_tids_by_id ON item_tids (level, id);
CREATE INDEX basket_by_tid ON basket (tid);
CREATE INDEX basket_by_digest ON basket (digest);
CREATE INDEX basket_left_out ON basket (tid) WHERE cardinality(items) = 0;
CREATE INDEX basket_by_age ON basket (oldest) WHERE oldest IS NOT NULL;
CREATE INDEX basket_by_time ON basket (sold_at, group_name) WHERE sold_at IS NOT NULL AND cardinality(items) > 0;
CREATE INDEX basket_by_customer ON basket (customer, sold_at, tid) WHERE customer IS NOT NULL;
CREATE INDEX category_basket_by_tid ON category_basket (level, tid);
CREATE INDEX category_by_code ON category USING hash (code);
CREATE INDEX category_moved ON category (moved) WHERE moved;
CREATE UNIQUE INDEX itemset_by_key ON itemset (key);  -- It detects two itemsets with one key.
CREATE INDEX itemset_by_item ON itemset USING gin (items) WITH (gin_pending_list_limit = 256);
CREATE UNIQUE INDEX tally_by_block ON tally (block);
CREATE UNIQUE INDEX tid_array_by_block ON tid_array (block);
CREATE INDEX revision_by_number ON revision (number);
