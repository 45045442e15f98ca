-- Reading TID arrays back.

-- A sorted TID array, from the array last written and the TIDs that came or went since.
CREATE FUNCTION _flipped(tids int[], flips int[]) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF cardinality(flips) = 0 THEN
        RETURN tids;
    END IF;
    RETURN ARRAY(SELECT tid FROM unnest(tids || flips) AS tid GROUP BY tid HAVING count(*) % 2 = 1 ORDER BY tid);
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

-- Each stored itemset with its TIDs. A query that does not ask for `tids` does not read the journal.
CREATE VIEW stored_tids AS
SELECT s.*, CASE
    WHEN length = 1 THEN (
        SELECT _flipped(tids, flips) FROM item JOIN item_tids USING (level, id) WHERE level = s.level AND code = s.items[1]
        LIMIT 1
    )
    ELSE (
        SELECT _flipped(_unpacked(substr(packed, first + 1, greatest(ends[slot] - first, 0))), ARRAY(
            SELECT unnest(_unpacked(run)) FROM unnest(numbers, runs) AS later (number, run) WHERE number >= block
        ))
        FROM tid_array, coalesce(ends[slot - 1], 0) AS first WHERE block = s.block
    )
END AS tids
FROM stored AS s LEFT JOIN (
    SELECT key, array_agg(number) AS numbers, array_agg(substr(bytes, first + 1, last - first)) AS runs
    FROM (SELECT number, keys, ends, packed || '' AS bytes FROM tid_journal OFFSET 0) AS entry,
        unnest(keys, (0 || ends)[:cardinality(ends)], ends) AS run (key, first, last)
    GROUP BY key
) AS journal USING (key);

CREATE FUNCTION _tids_of_item(id int, level int DEFAULT 0) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN coalesce(_flipped(
        (SELECT tids FROM item_tids WHERE id = $1 AND level = $2), (SELECT flips FROM item WHERE id = $1 AND level = $2)
    ), '{}');
END $$;

-- An item's latest TIDs. The slice is long enough to hold that many, whatever the flips take out of it.
CREATE FUNCTION _latest_tids(id int, most int) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    latest CONSTANT int[] := (
        SELECT _flipped(tids[count - most - 2 * cardinality(flips) + 1:], flips)
        FROM item JOIN item_tids USING (level, id) WHERE level = 0 AND item.id = $1
    );
BEGIN
    RETURN latest[cardinality(latest) - most + 1:];
END $$;

CREATE VIEW complete_itemsets AS
SELECT items, count, tids FROM stored_tids
WHERE level = 0 AND (length = 1 OR count >= _floor_at((SELECT floors FROM settings), length));
COMMENT ON VIEW complete_itemsets IS 'Every stored itemset with its TID array, rare single items included.';
