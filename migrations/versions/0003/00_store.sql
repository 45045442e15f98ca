-- The store. `docs/how-it-works.md` gives the reasons for its shape. Rows of format 0002 are carried over.

-- A flip is a TID that came to an itemset or left it after its block's row of `tid_array` was written: a byte for the
-- slot, and four for the TID. A block's latest flips are in `tally`, and the others in the journal, in no order. Flips,
-- and the TIDs of deleted itemsets, use up the block's `room`. A deleted itemset's slot has the count 0.
ALTER TABLE tid_journal RENAME TO old_journal;
CREATE TABLE tid_journal (block bigint NOT NULL, flips bytea NOT NULL)
WITH (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.05);
ALTER TABLE tid_journal ALTER flips SET STORAGE EXTERNAL, ALTER flips SET STATISTICS 0;
ALTER TABLE tally ADD room bigint NOT NULL DEFAULT 0, ADD flips bytea NOT NULL DEFAULT '';
ALTER TABLE tally ALTER flips SET STATISTICS 0;

-- Counts by the band of the basket's size, as `_size_band` gives it, without trailing zeros. A product's row of
-- `item_tids` is in order of sale: by `sold_at`, NULL first, and then by TID.
-- The flips move to the end of the row, and new ones go in front, since the WAL leaves out a row's unchanged end.
ALTER TABLE item RENAME flips TO bands;
ALTER TABLE item ADD flips int[] NOT NULL DEFAULT '{}';
ALTER TABLE item ALTER flips SET STORAGE EXTERNAL, ALTER flips SET STATISTICS 0;
ALTER TABLE level DROP waste_bytes, ADD band_baskets bigint[] NOT NULL DEFAULT '{}',
    ADD band_lines bigint[] NOT NULL DEFAULT '{}', ADD band_pairs bigint[] NOT NULL DEFAULT '{}';

-- A best-seller's array is seldom written anew. Its flips move on to further rows of `item_tids`, in no order, and it
-- then has a row here, with its latest TIDs at that moment, in order of sale.
CREATE TABLE item_latest (id int NOT NULL, level smallint NOT NULL, tids int[] NOT NULL) WITH (vacuum_truncate = off);
ALTER TABLE item_latest ALTER tids SET STORAGE EXTERNAL, ALTER tids SET STATISTICS 0;
CREATE INDEX item_latest_by_id ON item_latest (level, id);

-- The encoding in which the keys were made. NULL stands for some other than the database's.
ALTER TABLE model ADD encoding text DEFAULT getdatabaseencoding();

-- The rows of format 0002

SET LOCAL work_mem = '64MB';
SET LOCAL jit = off;

CREATE FUNCTION old_flips(slot int, run bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE AS $$
    SELECT string_agg(substr(int4send(slot), 4) || int4send(tid::int), '')
    FROM (
        SELECT word, sum(CASE WHEN word < 32768 THEN word ELSE (word - 32768) * 32768 END) OVER (ROWS UNBOUNDED PRECEDING) AS tid
        FROM (
            SELECT get_byte(run, at) * 256 + get_byte(run, at + 1) AS word
            FROM (SELECT generate_series(0, length(run) - 2, 2) AS at) AS places
        ) AS words
    ) AS counted
    WHERE word < 32768
$$;

CREATE VIEW old_banded AS
SELECT *, width_bucket(size, '{1,2,3,4,5,6,9,12,17,23,33,46,65,91,129,182,257,363,513,725,1025,1449,2049,2897,4097}'::int[]) AS band
FROM (SELECT 0 AS level, items FROM basket UNION ALL SELECT level, items FROM category_basket) AS contents,
    LATERAL (SELECT cardinality(items) AS size) AS sized
WHERE size > 0;

DO $$
DECLARE
    portion tid[];
BEGIN
    -- An UPDATE would fail under a publication of all tables, even of no row.
    IF NOT EXISTS (SELECT FROM item) THEN
        RETURN;
    END IF;

    -- A few megabytes of the old journal at a time. Each row is fetched once, and only its runs are passed on.
    FOR portion IN
        SELECT array_agg(ctid) FROM (SELECT ctid, sum(octet_length(packed)) OVER (ORDER BY ctid) AS bytes FROM old_journal) AS entry
        GROUP BY bytes / 2000000
    LOOP
        INSERT INTO tid_journal
        SELECT block, string_agg(old_flips(slot, run), '')
        FROM (
            SELECT number, key, substr(bytes, first + 1, last - first) AS run
            FROM (
                SELECT number, bytes, unnest(keys) AS key, unnest((0 || ends)[:cardinality(ends)]) AS first, unnest(ends) AS last
                FROM (SELECT number, keys, ends, packed || '' AS bytes FROM old_journal WHERE ctid = ANY (portion) OFFSET 0) AS entry
            ) AS placed
            OFFSET 0
        ) AS runs JOIN itemset USING (key)
        WHERE number >= block
        GROUP BY block;
    END LOOP;

    -- The blocks fall due one by one, as their rooms are drawn at random.
    DELETE FROM tally WHERE NOT EXISTS (SELECT FROM itemset WHERE block = tally.block);
    DELETE FROM tid_array WHERE NOT EXISTS (SELECT FROM tally WHERE block = tid_array.block);
    UPDATE tally SET (counts, room) = (
        SELECT array_agg(CASE WHEN place = ANY (slots) THEN count ELSE 0 END ORDER BY place), random() * (0.2 * sum(count) + 400)
        FROM unnest(counts) WITH ORDINALITY AS each (count, place)
    )
    FROM (SELECT block, array_agg(slot) AS slots FROM itemset GROUP BY block) AS used
    WHERE used.block = tally.block;

    UPDATE item SET flips = bands, bands = ARRAY(
        SELECT coalesce(counts[array_position(used, band)], 0) FROM generate_series(1, last) AS band ORDER BY band
    )
    FROM (
        SELECT level, id, array_agg(band) AS used, array_agg(count) AS counts, max(band) AS last
        FROM (
            SELECT level, id, band, count(*) FROM (SELECT level, unnest(items) AS id, band FROM old_banded) AS line GROUP BY 1, 2, 3
        ) AS found
        GROUP BY 1, 2
    ) AS counted
    WHERE (counted.level, counted.id) = (item.level, item.id);

    UPDATE level AS l SET (band_baskets, band_lines, band_pairs) = (
        WITH found AS (
            SELECT band, count(*) AS baskets, sum(size) AS lines, sum(size * (size - 1::int8)) AS pairs
            FROM old_banded WHERE level = l.level GROUP BY band
        )
        SELECT array_agg(coalesce(baskets, 0) ORDER BY band), array_agg(coalesce(lines, 0) ORDER BY band),
            array_agg(coalesce(pairs, 0) ORDER BY band)
        FROM generate_series(1, (SELECT max(band) FROM found)) AS band LEFT JOIN found USING (band)
    )
    WHERE baskets > 0;

    -- A TID that is flipped may be anywhere in its array.
    UPDATE item_tids SET tids = ARRAY(
        SELECT tid FROM unnest(tids) AS listed (tid)
        ORDER BY (SELECT sold_at FROM basket WHERE basket.tid = listed.tid LIMIT 1) NULLS FIRST, tid
    )
    WHERE level = 0 AND EXISTS (SELECT FROM basket WHERE sold_at IS NOT NULL);

    -- A refresh with something to do lifts these floors, as `incdb.refresh.floor` explains.
    INSERT INTO change (changed_at, action, cause)
    SELECT clock_timestamp(), 'alter', 'an older incdb stored itemsets of categories that are in one basket'
    FROM level AS products WHERE level = 0 AND stored_floors[1] > 1 AND EXISTS (SELECT FROM level WHERE stored_floors[1] = 1);

    -- The dump may have been restored in another encoding already.
    UPDATE model SET encoding = NULL WHERE EXISTS (
        SELECT FROM itemset WHERE length = 1 AND key <> hashtextextended(items[1] COLLATE "C", seed + (level::bigint << 32))
    );
END $$;

DROP FUNCTION old_flips;
DROP VIEW old_banded;
DROP TABLE old_journal;
CREATE INDEX tid_journal_by_block ON tid_journal (block);
