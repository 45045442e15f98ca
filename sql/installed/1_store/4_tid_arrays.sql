-- Reading TID arrays back.

-- The TIDs that are listed an odd number of times, sorted: an array as last written, and its flips since. The sort
-- takes memory in proportion to the array, and never the disk.
CREATE FUNCTION _flipped(tids int[], flips int[]) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET work_mem = '1GB' SET enable_hashagg = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT tid FROM (SELECT unnest(tids || flips) AS tid) AS listed GROUP BY tid HAVING count(*) % 2 = 1 ORDER BY tid
    );
END $$;

-- The TIDs of one run. `incdb/store/packing.py` describes the format.
CREATE FUNCTION _unpacked(packed bytea) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    bytes CONSTANT bytea := packed || '';  -- A copy, or each `get_byte` would fetch a long run from disk again.
    tids int[] := '{}';
    tid bigint := 0;
    word int;
BEGIN
    FOR at IN 0..length(bytes) - 2 BY 2 LOOP
        word := get_byte(bytes, at) * 256 + get_byte(bytes, at + 1);
        IF word < 32768 THEN
            tid := tid + word;
            tids := tids || tid::int;
        ELSE
            tid := tid + (word - 32768) * 32768;
        END IF;
    END LOOP;
    RETURN tids;
END $$;

-- One slot's TIDs, from its run and its block's flips. A flip is a byte for the slot and four for the TID.
CREATE FUNCTION _tids_of_slot(slot int, run bytea, flips bytea) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    own int[];
BEGIN
    FOR at IN 0..length(flips) - 5 BY 5 LOOP
        IF get_byte(flips, at) = slot THEN
            own := own || (
                (get_byte(flips, at + 1) << 24) + (get_byte(flips, at + 2) << 16) + (get_byte(flips, at + 3) << 8)
                + get_byte(flips, at + 4)
            );
        END IF;
    END LOOP;
    RETURN CASE WHEN own IS NULL THEN _unpacked(run) ELSE _flipped(_unpacked(run), own) END;
END $$;

-- Each block as it is stored, with all its flips.
CREATE VIEW stored_blocks AS
SELECT block, counts, ends, packed,
    flips || (SELECT coalesce(string_agg(flips, ''), '') FROM tid_journal WHERE block = tally.block) AS flips
FROM tally JOIN tid_array USING (block);

-- Each stored itemset with its TIDs, which are read only if a query asks for them.
CREATE VIEW stored_tids AS
SELECT s.*, CASE
    WHEN length = 1 THEN (
        SELECT _flipped(ARRAY(SELECT unnest(tids) FROM item_tids WHERE (level, id) = (item.level, item.id)), flips)
        FROM item WHERE level = s.level AND code = s.items[1] LIMIT 1
    )
    ELSE (
        SELECT _tids_of_slot(slot, substr(packed, first + 1, greatest(ends[slot] - first, 0)), flips)
        FROM stored_blocks, LATERAL (SELECT coalesce(ends[slot - 1], 0) AS first) AS run WHERE block = s.block
    )
END AS tids
FROM stored AS s;

CREATE FUNCTION _tids_of_item(id int, level int DEFAULT 0) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN _flipped(
        ARRAY(SELECT unnest(tids) FROM item_tids WHERE id = $1 AND level = $2),
        (SELECT flips FROM item WHERE id = $1 AND level = $2)
    );
END $$;

-- A product's latest baskets, oldest first: by time, where none is oldest, and then by TID.
--
-- Its array, or a best-seller's excerpt, was written in that order, and a basket that has come, gone or changed its time
-- since is among the flips. So they are among the flips and a tail that is long enough whatever the flips take out of it.
CREATE FUNCTION _latest_tids(id int, most int) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    flips int[] := (SELECT flips FROM item WHERE level = 0 AND item.id = $1);
    excerpt CONSTANT int[] := (SELECT tids FROM item_latest WHERE level = 0 AND item_latest.id = $1);
    written CONSTANT int[] := coalesce(excerpt, (SELECT tids FROM item_tids WHERE level = 0 AND item_tids.id = $1));
    latest int[];
BEGIN
    IF cardinality(excerpt) - cardinality(flips) < most THEN
        flips := _tids_of_item(id);  -- Any of them may be needed.
    END IF;
    latest := written[cardinality(written) - cardinality(flips) + 1 - least(most, cardinality(written)):];
    IF cardinality(flips) > 0 THEN
        latest := ARRAY(
            SELECT tid FROM basket WHERE tid = ANY (latest || flips) AND id = ANY (items) ORDER BY sold_at NULLS FIRST, tid
        );
    END IF;
    RETURN latest[cardinality(latest) - most + 1:];
END $$;

CREATE VIEW complete_itemsets AS
SELECT items, count, tids FROM stored_tids
WHERE level = 0 AND (length = 1 OR count >= _floor_at((SELECT floors FROM settings), length));
COMMENT ON VIEW complete_itemsets IS 'Every stored itemset with its TID array, rare single items included.';
