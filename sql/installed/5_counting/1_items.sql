-- Items by number, and the baskets that hold them. `level` is a level's number.

-- A small function that is called for each row keeps a generic plan, even under a question that asks for custom ones.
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
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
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

CREATE FUNCTION _item_code(id int, level int DEFAULT 0) RETURNS SETOF text
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT (SELECT code FROM item WHERE level = $2 AND id = $1) OFFSET 0;
END;

CREATE FUNCTION _sorted_items(items text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT DISTINCT item COLLATE "C" FROM unnest(items) AS item ORDER BY 1);

-- A sorted array with one more item.
CREATE FUNCTION _with_item(items text[], item text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN items[:width_bucket(item COLLATE "C", items)] || item || items[width_bucket(item COLLATE "C", items) + 1:];

CREATE FUNCTION _distinct_items(items text[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT count(DISTINCT item COLLATE "C") FROM unnest(items) AS item);

-- So many bits, of which those at the places given, counted from 1, are set. `set_bit` copies, so it gets pieces.
CREATE FUNCTION _bitmap(places int[], size int) RETURNS varbit
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    pieces varbit[] := array_fill(0::bit(8192), ARRAY[size / 8192 + 1], '{0}');
    piece varbit;
    whole varbit := '';
    place int;
BEGIN
    FOREACH place IN ARRAY places LOOP
        pieces[(place - 1) / 8192] := set_bit(pieces[(place - 1) / 8192], (place - 1) % 8192, 1);
    END LOOP;
    FOREACH piece IN ARRAY pieces LOOP
        whole := whole || piece;
    END LOOP;
    RETURN substring(whole FOR size);
END $$;
