-- Items by number, and the baskets that hold them. `level` is a level's number.

CREATE FUNCTION _item_id(code text, level int DEFAULT 0) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN (SELECT id FROM item WHERE code = $1 AND level = $2);
END $$;

-- An unknown item gets a number that no basket holds.
CREATE FUNCTION _item_ids(codes text[], level int DEFAULT 0) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT coalesce((SELECT id FROM item WHERE code = wanted AND level = $2), -1)
        FROM unnest(codes) AS wanted ORDER BY 1
    );
END $$;

CREATE FUNCTION _item_codes(ids int[], level int DEFAULT 0) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN ARRAY(SELECT code FROM item WHERE id = ANY (ids) AND level = $2 ORDER BY code COLLATE "C");
END $$;

-- The baskets with these TIDs. OFFSET 0 has each looked up in the index, whatever the planner expects.
CREATE FUNCTION _contents_of(tids int[], level int DEFAULT 0) RETURNS TABLE (tid int, items int[], amounts bigint[])
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT found.* FROM unnest(tids) AS wanted, LATERAL (
        SELECT tid, items, amounts FROM contents WHERE level = $2 AND tid = wanted OFFSET 0
    ) AS found;
END;

-- The sorted TIDs of the baskets that hold all these items. They are among those of the rarest.
CREATE FUNCTION _tids_with(ids int[], level int DEFAULT 0) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    candidates int[];
BEGIN
    IF cardinality(ids) = 0 THEN
        RETURN ARRAY(SELECT tid FROM contents WHERE level = $2 ORDER BY tid);
    ELSIF cardinality(ids) = 1 THEN
        RETURN _tids_of_item(ids[1], level);
    END IF;
    candidates := _tids_of_item((
        SELECT wanted FROM unnest(ids) AS wanted
        ORDER BY (SELECT count FROM item WHERE id = wanted AND level = $2) NULLS FIRST LIMIT 1
    ), $2);
    RETURN ARRAY(SELECT tid FROM _contents_of(candidates, $2) WHERE items @> ids ORDER BY tid);
END $$;

CREATE VIEW baskets AS
SELECT tid, basket, ARRAY(SELECT code FROM item WHERE id = ANY (items) AND level = 0 ORDER BY code COLLATE "C") AS items
FROM basket WHERE cardinality(items) > 0;
COMMENT ON VIEW baskets IS 'Every basket that counts, with its TID.';

CREATE FUNCTION baskets_with(items text[]) RETURNS TABLE (basket text)
LANGUAGE sql STABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT basket FROM unnest(_tids_with(_item_ids(items))) AS tid JOIN basket USING (tid) ORDER BY tid;
END;
COMMENT ON FUNCTION baskets_with IS 'The keys of the baskets that hold all these items.';

-- What a list compares an item with: the level's baskets, and each item's count.
--
-- A question about many products needs millions of counts, and an array has them ten times sooner than the index. Item
-- `id` is at `id + 1`. `places` has the order of the codes, to break ties. For few products, both arrays are NULL.
CREATE TYPE baseline AS (level int, baskets int, counts int[], places int[]);

CREATE FUNCTION _baseline(level int, products int) RETURNS baseline
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (
    SELECT (level, (SELECT baskets FROM settings), array_agg(coalesce(count, 0) ORDER BY id), array_agg(place ORDER BY id))::baseline
    FROM generate_series(0, CASE WHEN products >= 10 THEN (SELECT max(id) FROM item WHERE level = $1) END) AS id LEFT JOIN (
        SELECT id, count, rank() OVER (ORDER BY code COLLATE "C")::int AS place FROM item WHERE level = $1
    ) AS sold USING (id)
);

-- An item's count. Ordering by `place, spelling` orders by its code.
CREATE FUNCTION _sold(id int, shop baseline) RETURNS TABLE (alone int, place int, spelling text)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT (shop).counts[id + 1], (shop).places[id + 1], NULL WHERE (shop).counts IS NOT NULL
    UNION ALL
    SELECT count, NULL, code FROM item WHERE (shop).counts IS NULL AND level = (shop).level AND id = $1
    OFFSET 0;
END;
