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

-- TIDs among which a product's `most` latest baskets are, or NULL if a best-seller's excerpt is too short to tell.
--
-- Its array, or that excerpt, was written in the order of sale, and a basket that has come, gone or changed its time since
-- is among the flips. So these are the flips, and a tail that is long enough whatever the flips take out of it.
CREATE FUNCTION _latest_tail(own item, most int) RETURNS SETOF int[]
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT CASE WHEN spare >= 0 THEN tids[spare + 1:] || (own).flips END
    FROM item_latest, LATERAL (SELECT cardinality(tids) - cardinality((own).flips) - least(most, (own).count) AS spare OFFSET 0) AS excerpt
    WHERE level = 0 AND id = (own).id
    UNION ALL
    -- With no excerpt there is one array, and the count tells where its tail begins.
    SELECT tids[greatest((own).count - most, 0) - cardinality((own).flips) + 1:] || (own).flips
    FROM item_tids WHERE level = 0 AND id = (own).id
    LIMIT 1;
END;

-- Those baskets, the latest first: by time, where none is oldest, and then by TID.
CREATE FUNCTION _latest_baskets(own item, most int) RETURNS TABLE (tid int, sold_at timestamptz, items int[])
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT tid, sold_at, items FROM basket
    WHERE (own).id = ANY (items) AND tid = ANY (coalesce((SELECT * FROM _latest_tail(own, most)), _tids_of_item((own).id)))
    ORDER BY sold_at DESC NULLS LAST, tid DESC LIMIT most;
END;

-- Their TIDs, the oldest first. With no flips, the tail is just those.
CREATE FUNCTION _latest_tids(id int, most int) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN (
        SELECT coalesce(
            (SELECT * FROM _latest_tail(item, most) WHERE flips = '{}'),
            ARRAY(SELECT tid FROM _latest_baskets(item, most) ORDER BY sold_at NULLS FIRST, tid)
        )
        FROM item WHERE level = 0 AND item.id = $1
    );
END $$;

CREATE VIEW complete_itemsets AS
SELECT items, count, tids FROM stored_tids
WHERE level = 0 AND (length = 1 OR count >= _floor_at((SELECT floors FROM settings), length));
COMMENT ON VIEW complete_itemsets IS 'Every stored itemset with its TID array, rare single items included.';
