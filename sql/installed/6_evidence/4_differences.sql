-- What sets a part of some baskets apart from the rest of them: a period from the one before, or a group from the others.

CREATE TYPE difference AS (
    items text[], count int, support float8, rest_count int, rest_support float8, ratio float8, z float8,
    adjusted_lift float8, customers int
);

CREATE FUNCTION _as_difference(
    items text[], count int, rest_count int, part baseline, whole baseline, z float8, adjusted_lift float8, customers int
) RETURNS difference
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (
    SELECT (items, count, support, shown, rest_support, CASE shown WHEN 0 THEN 'Infinity' ELSE support / rest_support END, z,
        adjusted_lift, customers)::difference
    FROM _shown_count(rest_count, cardinality(items)) AS shown, LATERAL (
        SELECT count::float8 / (part).baskets AS support, shown::float8 / ((whole).baskets - (part).baskets) AS rest_support
    ) AS shares
);

-- Where baskets are larger, everything is in more of them. So a part counts as its share of the lines, if that is more
-- than its share of the baskets.
CREATE FUNCTION _weight_of(part baseline, whole baseline) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN greatest((part).baskets, floor((whole).baskets::float8 * (part).lines / nullif((whole).lines, 0)));

-- Here and below, the clearest come first, and `parts` is how many such parts are being tried.
CREATE FUNCTION _items_apart(part baseline, whole baseline, parts int, top bigint, wanted text[]) RETURNS SETOF difference
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    weight CONSTANT float8 := _weight_of(part, whole);
BEGIN
    RETURN QUERY
    SELECT found.* FROM (
        SELECT code, here, rest, _proportion_z(rest, whole.baskets - part.baskets, here, part.baskets) AS z
        FROM item, LATERAL (SELECT part.counts[id + 1] AS here, whole.counts[id + 1] - part.counts[id + 1] AS rest) AS counted
        WHERE level = part.level AND (wanted IS NULL OR code = ANY (wanted))
            AND _stands_out(here, weight, rest, whole.baskets - weight, parts::float8 * (part.model).items)
        ORDER BY z DESC, code COLLATE "C"
    ) AS ranked, _buyers_of(ARRAY[code], part), _as_difference(ARRAY[code], here, rest, part, whole, z, NULL, customers) AS found
    WHERE enough LIMIT top;
END $$;

-- A pair must be more common in the part, which is corrected for all pairs. It must also be a real pair there, or one
-- product's season would fill the list. That guards against one product's pairs, and so is corrected for the items.
--
-- A count of 0 in the rest is judged as 1, so that neither the list nor its order tells a plain reader which it is.
--
-- Counting in the rest is slow, and the store rules most pairs out before that. Of a pair's stored count, the rest has
-- at least what is left if all of its rarer item's baskets outside the whole had the pair.
CREATE FUNCTION _pairs_apart(
    part baseline, whole baseline, parts int, top bigint, wanted text[], needed int, min_confidence float8 DEFAULT 0
) RETURNS SETOF difference
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET work_mem = '32MB' AS $$
#variable_conflict use_column
DECLARE
    weight CONSTANT float8 := _weight_of(part, whole);
    tried CONSTANT float8 := parts * _choose((part.model).items, 2);
    rest_size CONSTANT int := whole.baskets - part.baskets;
    -- No rarer pair could stand out, so none need be mined.
    possible CONSTANT int := (
        SELECT count FROM generate_series(_fewest_baskets(), part.baskets) AS count
        WHERE _stands_out(count, weight, 1, whole.baskets - weight, tried) LIMIT 1
    );
    pairs pair[];
    rest int[];
BEGIN
    IF possible IS NULL THEN
        RETURN;
    END IF;
    pairs := ARRAY(
        SELECT p FROM _real_pairs(
            _question((part.model).name, NULL, greatest(possible, needed), 2, NULL, part.segment), part, (part.model).items,
            min_confidence, wanted
        ) AS p, LATERAL (
            SELECT _stored_count(ARRAY[antecedent, consequent], level) - p.count - (item.count - whole.counts[id + 1]) AS at_least
            FROM item WHERE level = part.level AND code = antecedent OFFSET 0
        ) AS in_rest
        WHERE _stands_out(p.count, weight, greatest(at_least, 1), whole.baskets - weight, tried)
    );
    rest := ARRAY(
        SELECT DISTINCT tid FROM (SELECT DISTINCT antecedent FROM unnest(pairs)) AS rarer,
            unnest(_covered(_tids_of_item(_item_id(antecedent, part.level), part.level), whole)) AS tid
        WHERE get_bit(part.members, tid - 1) = 0 ORDER BY tid
    );
    pairs := ARRAY(
        SELECT ((pair).antecedent, (pair).consequent, (pair).count, (pair).antecedent_count, NULL, NULL, (pair).adjusted_lift, count)::pair
        FROM _recounted_pairs(pairs, part.level, rest)
        WHERE _stands_out((pair).count, weight, greatest(count, 1), whole.baskets - weight, tried)
        ORDER BY _proportion_z(greatest(count, 1), rest_size, (pair).count, part.baskets) DESC,
            (pair).antecedent COLLATE "C", (pair).consequent COLLATE "C"
    );
    RETURN QUERY
    SELECT found.* FROM _distinct_pairs(pairs, top, part), _as_difference(
        _sorted_items(ARRAY[(pair).antecedent, (pair).consequent]), (pair).count, (pair).rest_count, part, whole,
        _proportion_z(greatest((pair).rest_count, 1), rest_size, (pair).count, part.baskets), (pair).adjusted_lift, customers
    ) AS found;
END $$;

-- A pair in two sets of baskets. `adjusted_lift` and `customers` are those of the set in which it is more common.
CREATE TYPE pair_change AS (
    items text[], count_before int, count_after int, support_before float8, support_after float8, ratio float8, z float8,
    adjusted_lift float8, customers int
);

CREATE FUNCTION _as_change(d difference, fell boolean) RETURNS pair_change
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN fell
    THEN ((d).items, (d).count, (d).rest_count, (d).support, (d).rest_support, (d).rest_support / (d).support, -(d).z,
        (d).adjusted_lift, (d).customers)::pair_change
    ELSE ((d).items, (d).rest_count, (d).count, (d).rest_support, (d).support, (d).ratio, (d).z,
        (d).adjusted_lift, (d).customers)::pair_change
END;
