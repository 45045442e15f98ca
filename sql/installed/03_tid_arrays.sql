-- Reading TID arrays back.

-- A sorted TID array, from the array last written and the TIDs that came or went since.
CREATE FUNCTION flipped(tids int[], flips int[]) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF cardinality(flips) = 0 THEN
        RETURN tids;
    END IF;
    RETURN ARRAY(SELECT tid FROM unnest(tids || flips) AS tid GROUP BY tid HAVING count(*) % 2 = 1 ORDER BY tid);
END $$;

-- The TIDs of one run. `incdb/store/packing.py` describes the format.
CREATE FUNCTION unpacked(packed bytea) RETURNS int[]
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
        SELECT flipped(tids, flips) FROM item JOIN item_tids USING (level, id) WHERE level = s.level AND code = s.items[1]
        LIMIT 1
    )
    ELSE (
        SELECT flipped(unpacked(substr(packed, first + 1, greatest(ends[slot] - first, 0))), ARRAY(
            SELECT unnest(unpacked(run)) FROM unnest(numbers, runs) AS later (number, run) WHERE number >= block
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
