-- Mining what the store does not hold, from the model's own baskets.
--
-- Each itemset is found from its rarest item. Among that item's baskets, every more frequent item gets a bitmap of
-- those that hold it too. Two itemsets with one parent then join to a longer one, whose bitmap is the AND of theirs.
-- The search goes a length at a time, so when it passes a limit, it knows a max_length that would not.

-- The limits. Trying one candidate is a step. A long bitmap makes an itemset, or a step, count for several.
CREATE FUNCTION _most_itemsets(q question) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE cardinality((q).containing) WHEN 0 THEN 1000000 ELSE 100000 END;

CREATE FUNCTION _most_steps() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 100000000;

CREATE FUNCTION _bitmap_weight(bits varbit) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 1 + coalesce(length(bits), 0) / 4000;

-- Refuse a question whose itemsets fit up to the length `fits`. Failing that, its pairs fit above the count `above`.
CREATE FUNCTION _refuse_search(q question, cause text, fits int, above int DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    shorter question := q;
    remedies text[];
BEGIN
    -- The store may reach further than the search did.
    LOOP
        shorter.max_length := fits + 1;
        EXIT WHEN NOT (_has_rows(shorter) AND shorter.max_length < least(q.max_length, 64));
        fits := fits + 1;
    END LOOP;
    IF q.advised_length > 0 THEN
        remedies := ARRAY[CASE
            WHEN fits > 1 THEN format('max_length %s (--max-length %1$s)', least(fits, q.advised_length))
            ELSE format('max_length 2 with min_count %s (--max-length 2 --min-count %1$s)', above + 1)
        END];
    END IF;
    IF q.segment IS NULL AND (q.max_length > (q.model).max_length) IS NOT TRUE
        AND ((q.model).keep = 'all' OR q.advised_length = 0)
    THEN
        remedies := remedies || format('min_count %s (--min-count %1$s)', _floor_at((q.model).floors, q.max_length));
    END IF;
    RAISE program_limit_exceeded
        USING MESSAGE = format('%s Ask for %s.', cause, array_to_string(remedies, ', or for '));
END $$;

CREATE FUNCTION _too_many_itemsets(q question) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN format('The search finds more than its limit of %s itemsets.', _with_commas(_most_itemsets(q)));

CREATE FUNCTION _too_many_steps() RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN format('The search takes more than its limit of %s steps.', _with_commas(_most_steps()));

-- Describe the items that come with some that are bought together.
CREATE FUNCTION _standing_order(q question, some_items text[], tids int[]) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH holder AS (
        SELECT items FROM _contents_of(tids, (q).model.level)
        WHERE items @> (SELECT _item_ids(some_items, (q).model.level))
    )
    SELECT format(
        'The same %s items (%s, ...) are together in %s, as in a standing order or a very large basket. Their'
        ' combinations alone pass the limit of %s itemsets.',
        cardinality(common), array_to_string(common[:5], ', '),
        _with_commas(baskets) || CASE baskets WHEN 1 THEN ' basket' ELSE ' baskets' END, _with_commas(_most_itemsets(q))
    )
    FROM (SELECT count(*) FROM holder) AS holders (baskets), _item_codes(ARRAY(
        SELECT id FROM holder, unnest(items) AS id GROUP BY id HAVING count(*) = baskets
    ), (q).model.level) AS common;
END;

CREATE FUNCTION _mined_itemsets(q question) RETURNS SETOF counted_itemset
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '16MB' SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    at_level CONSTANT int := (q.model).level;
    floors CONSTANT int[] := q.floors;
    max_length CONSTANT int := q.max_length;
    containing CONSTANT text[] := q.containing;
    given CONSTANT int := cardinality(containing);
    pair_floor CONSTANT int := _floor_at(floors, given + 2);
    given_ids CONSTANT int[] := _item_ids(containing, at_level);
    given_key CONSTANT bigint := _key_of(containing, (q.model).seed);
    most CONSTANT int := _most_itemsets(q);
    tids int[] := coalesce(q.segment, _tids_with(given_ids, at_level));
    ranks int[] := '{}';  -- by item number; the most frequent item is 1, and those that fall short are NULL
    codes text[] := '{}';  -- by rank, like `keys`
    keys bigint[] := '{}';
    crowded int;  -- the items above this count are so few that all their pairs fit
    sold record;
BEGIN
    IF q.segment IS NOT NULL AND given > 0 THEN
        tids := ARRAY(SELECT unnest(tids) INTERSECT SELECT unnest(_tids_with(given_ids, at_level)));
    END IF;
    IF given > 0 AND given <= max_length AND cardinality(tids) >= _floor_at(floors, given) THEN
        RETURN NEXT (containing, cardinality(tids), NULL::numeric, given_key);
    END IF;
    IF given >= max_length THEN
        RETURN;
    END IF;
    FOR sold IN
        SELECT id, count(*), (SELECT code FROM item WHERE level = at_level AND id = line.id)
        FROM (SELECT unnest(items) AS id FROM _contents_of(tids, at_level)) AS line
        GROUP BY id HAVING count(*) >= _floor_at(floors, given + 1) AND id <> ALL (given_ids)
        ORDER BY count(*) DESC, id
    LOOP
        codes := codes || sold.code;
        keys := keys || _item_key(sold.code, (q.model).seed);
        ranks[sold.id] := cardinality(codes);
        IF cardinality(codes) = floor(sqrt(2 * most)) THEN
            crowded := sold.count;
        END IF;
    END LOOP;

    RETURN QUERY
    WITH RECURSIVE ranked AS (
        SELECT ARRAY(
            SELECT rank FROM (SELECT ranks[unnest(items)]) AS line (rank) WHERE rank IS NOT NULL ORDER BY rank
        ) AS ranked
        FROM _contents_of(tids, at_level) OFFSET 0
    ), rarest AS (
        -- Each item, with the more frequent items of each of its baskets.
        SELECT ranked[place] AS rank, count(*)::int, sum(place - 1) AS steps,
            array_agg(ROW(ranked[:place - 1])) AS baskets
        FROM (SELECT ranked, generate_subscripts(ranked, 1) AS place FROM ranked) AS line
        GROUP BY 1 ORDER BY 1
    ), single AS (
        SELECT _with_item(containing, codes[rank]), count, given_key # keys[rank], given_key, rank, NULL::varbit, count
        FROM (SELECT rank, count, sum(steps) OVER (ORDER BY rank) AS steps FROM rarest) AS so_far
        WHERE steps <= _most_steps() OR max_length = given + 1
            OR _refuse_search(q, _too_many_steps(), given + 1, greatest(count, crowded))
    ), pair AS (
        -- A pair gets a bitmap only if it is frequent and may grow.
        SELECT _with_item(_with_item(containing, codes[rank]), codes[other]), together.count,
            given_key # keys[rank] # keys[other], given_key # keys[rank], other, bits, rarest.count
        FROM rarest, LATERAL (
            WITH line AS NOT MATERIALIZED (
                SELECT unnest(others) AS other, place::int
                FROM ROWS FROM (unnest(baskets) AS (others int[])) WITH ORDINALITY AS basket (others, place)
            ), frequent AS NOT MATERIALIZED (
                SELECT other, count(*)::int FROM line GROUP BY other HAVING count(*) >= pair_floor
            )
            SELECT other, count, NULL::varbit AS bits FROM frequent WHERE max_length = given + 2
            UNION ALL
            SELECT other, count(*)::int, _bitmap(array_agg(place), rarest.count) FROM line
            WHERE max_length > given + 2 AND other IN (SELECT other FROM frequent) GROUP BY other
        ) AS together
        WHERE max_length > given + 1
    ), grown (items, count, key, parent, last, bits, rarest_count) AS (
        TABLE single UNION ALL TABLE pair
        UNION ALL (
            -- Each round adds one item. First come two signs that it would pass a limit, which refuse or give no row.
            WITH shorter AS (
                SELECT *, cardinality(items) AS length FROM grown WHERE bits IS NOT NULL
            ), too_many_candidates AS (
                SELECT FROM (
                    SELECT max(length) AS length, sum(_bitmap_weight(bits)) * (count(*) - 1) / 2 AS steps FROM shorter GROUP BY parent
                ) AS siblings
                HAVING CASE WHEN sum(steps) > _most_steps() THEN _refuse_search(q, _too_many_steps(), max(length)) END
            ), too_many_together AS (
                SELECT FROM shorter GROUP BY parent, count, length
                HAVING CASE
                    WHEN count(*) < 17 OR bit_count(bit_and(bits)) < _floor_at(floors, max_length) THEN false
                    WHEN _choose_up_to(count(*)::int - 1, max_length - length) > most
                    THEN _refuse_search(q, _standing_order(q, max(items) || array_agg(codes[last]), tids), length)
                END
            )
            SELECT _with_item(a.items, codes[b.last]), bit_count(a.bits & b.bits)::int, a.key # keys[b.last], a.key, b.last,
                CASE WHEN max_length > a.length + 1 THEN a.bits & b.bits END, a.rarest_count
            FROM shorter AS a JOIN shorter AS b ON a.parent = b.parent AND a.last > b.last
            WHERE bit_count(a.bits & b.bits) >= (SELECT _floor_at(floors, length + 1) FROM shorter LIMIT 1)
                AND NOT EXISTS (TABLE too_many_candidates) AND NOT EXISTS (TABLE too_many_together)
        )
    ), weighed AS (
        SELECT items, count, key, rarest_count, sum(_bitmap_weight(bits)) OVER (ROWS UNBOUNDED PRECEDING) AS size FROM grown
    )
    SELECT items, count, NULL::numeric, key FROM weighed
    WHERE size <= most OR _refuse_search(
        q, _too_many_itemsets(q), cardinality(items) - 1, CASE cardinality(items) WHEN 1 THEN crowded ELSE rarest_count END
    );
END $$;
