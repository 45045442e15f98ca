-- What a finding is held against: the items of one level, in the whole model or in a segment of its baskets.

-- The whole model has its items' figures in the table `item`, and a segment has them here: item `id` is at `id + 1` of
-- `counts`, and has one stretch of `bands`. A question about `many` products needs millions of counts, and an array has
-- them ten times sooner than the index, so that has `counts` too. `places` is the order of the codes, to break ties.
CREATE TYPE baseline AS (
    model levels,
    level int,
    segment int[],  -- sorted TIDs, or NULL for the whole model
    members varbit,  -- the same as a bitmap
    baskets int,  -- at a level, those with no category too
    lines bigint,
    band_baskets bigint[],
    pair_chances float8[],  -- in each band, the chance that two lines are in one basket
    counts int[],
    places int[],
    bands int[],
    knows_most_customers boolean,  -- of the shop's latest 1,000 baskets; NULL without --customer
    fewest_shown int
);

CREATE FUNCTION _knows_most_customers() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN _has_option('customer') THEN (
    SELECT 2 * count(customer) > count(*) FROM (
        (SELECT customer FROM basket WHERE sold_at IS NOT NULL AND cardinality(items) > 0 ORDER BY sold_at DESC, tid DESC LIMIT 1000)
        UNION ALL
        (SELECT customer FROM basket WHERE sold_at IS NULL AND cardinality(items) > 0 ORDER BY tid DESC LIMIT 1000)
        LIMIT 1000
    ) AS latest
) END;

CREATE FUNCTION _baseline(m levels, segment int[] DEFAULT NULL, many boolean DEFAULT false) RETURNS baseline
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET work_mem = '32MB' SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    shop baseline;
    width CONSTANT int := cardinality(m.band_baskets);
    ids CONSTANT int := (SELECT max(id) + 1 FROM item WHERE level = m.level);
    counts int[];
    bands int[];
    found record;
BEGIN
    IF segment IS NOT NULL OR many THEN
        SELECT array_agg(coalesce(count, 0) ORDER BY id), array_agg(place ORDER BY id) INTO counts, shop.places
        FROM generate_series(0, ids - 1) AS id LEFT JOIN (
            SELECT id, count, rank() OVER (ORDER BY code COLLATE "C") AS place FROM item WHERE level = m.level
        ) AS sold USING (id);
    END IF;
    IF segment IS NOT NULL THEN
        SELECT array_agg(coalesce(baskets, 0) ORDER BY band), array_agg(coalesce(lines, 0) ORDER BY band),
            array_agg(coalesce(pairs, 0) ORDER BY band)
        INTO m.band_baskets, m.band_lines, m.band_pairs
        FROM generate_series(1, width) AS band LEFT JOIN (
            SELECT _size_band(size) AS band, count(*) AS baskets, sum(size) AS lines, sum(size * (size - 1::bigint)) AS pairs
            FROM (SELECT cardinality(items) AS size FROM contents WHERE level = m.level AND tid = ANY (segment)) AS basket
            GROUP BY 1
        ) AS sizes USING (band);
        counts := array_fill(0, ARRAY[coalesce(ids, 0)]);
        bands := array_fill(0, ARRAY[coalesce(ids, 0) * width]);
        FOR found IN
            SELECT id * width + band - 1 AS cell, count(*) FROM (
                SELECT unnest(items) AS id, _size_band(cardinality(items)) AS band FROM contents
                WHERE level = m.level AND tid = ANY (segment)
            ) AS line
            GROUP BY 1
        LOOP
            counts[found.cell / width + 1] := counts[found.cell / width + 1] + found.count;
            bands[found.cell + 1] := found.count;
        END LOOP;
        shop.members := _bitmap(segment, m.last_tid);
    END IF;
    RETURN (
        m, m.level, segment, shop.members, coalesce(cardinality(segment), (SELECT baskets FROM settings)),
        (SELECT sum(lines) FROM unnest(m.band_lines) AS lines), m.band_baskets,
        ARRAY(SELECT coalesce(pairs / nullif(lines::float8 * lines, 0), 0) FROM unnest(m.band_lines, m.band_pairs) AS _ (lines, pairs)),
        counts, shop.places, bands, _knows_most_customers(), _least_count()
    )::baseline;
END $$;

-- An item's count. Ordering by `place, spelling` orders by its code.
CREATE FUNCTION _sold(id int, shop baseline) RETURNS TABLE (alone int, place int, spelling text)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT (shop).counts[id + 1], (shop).places[id + 1], NULL WHERE (shop).counts IS NOT NULL
    UNION ALL
    SELECT count, NULL, code FROM item WHERE (shop).counts IS NULL AND level = (shop).level AND id = $1
    OFFSET 0;
END;

-- An item's code, and its count in each band of basket sizes.
CREATE FUNCTION _spread(id int, shop baseline) RETURNS TABLE (code text, bands int[])
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT code, coalesce((shop).bands[id * cardinality((shop).band_baskets) + 1:(id + 1) * cardinality((shop).band_baskets)], bands)
    FROM item WHERE level = (shop).level AND id = $1 OFFSET 0;
END;

-- Those of these baskets that the baseline covers.
CREATE FUNCTION _covered(tids int[], shop baseline) RETURNS int[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (shop).members IS NULL THEN tids ELSE ARRAY(
    SELECT tid FROM (SELECT unnest(tids) AS tid) AS listed WHERE get_bit((shop).members, tid - 1) = 1
) END;

-- The customers of the covered baskets that hold all these items. A stored array spares reading the rarest item's baskets.
CREATE FUNCTION _buyers_of(items text[], shop baseline, OUT customers int, OUT enough boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    tids int[];
BEGIN
    IF shop.knows_most_customers IS NOT NULL THEN
        tids := _covered(coalesce(
            (SELECT s.tids FROM _stored_row(items, shop.level) AS found JOIN stored_tids AS s USING (key)),
            _tids_with(_item_ids(items, shop.level), shop.level)
        ), shop);
    END IF;
    SELECT * INTO customers, enough FROM _buyers(
        ARRAY(SELECT customer FROM basket WHERE tid = ANY (tids)), shop.knows_most_customers, shop.fewest_shown
    );
END $$;
