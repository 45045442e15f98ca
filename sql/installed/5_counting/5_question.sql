-- What itemsets are asked for. Every list of itemsets or rules starts from one of these.

CREATE TYPE question AS (
    model levels,
    segment int[],  -- sorted TIDs, or NULL for the whole model
    baskets int,
    floors int[],  -- the least count for each length, as `_floor_at` reads it
    max_length int,
    containing text[],  -- sorted
    advised_length int  -- the highest max_length that a refusal may advise
);

-- The support that a segment of so many baskets takes when it is given no threshold.
CREATE FUNCTION _default_support(m levels, baskets int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN greatest((m).min_count::float8 / nullif((m).baskets, 0), least(5, (m).min_count)::float8 / nullif(baskets, 0));

-- A question with the defaults filled in. `segment` comes from `_segment`.
CREATE FUNCTION _question(
    level text, min_support float8, min_count bigint, max_length int DEFAULT NULL, containing text[] DEFAULT NULL,
    segment int[] DEFAULT NULL
) RETURNS question
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    m CONSTANT levels := _level_of(level);
    any_length CONSTANT int := 2147483647;
    baskets int := m.baskets;
    needed int;
BEGIN
    IF segment IS NOT NULL THEN
        IF m.level > 0 THEN
            segment := ARRAY(SELECT tid FROM _contents_of(segment, m.level));
        END IF;
        baskets := cardinality(segment);
    END IF;
    needed := _threshold(min_support, min_count, baskets);
    IF needed IS NULL AND segment IS NOT NULL THEN
        needed := _threshold(least(_default_support(m, baskets), 1), least(5, m.min_count), baskets);
    END IF;
    RETURN (
        m, segment, baskets,
        ARRAY(SELECT greatest(floor, _least_count())
            FROM unnest(CASE WHEN needed IS NULL THEN m.floors ELSE ARRAY[needed] END) AS floor),
        coalesce(_check_at_least('max_length', max_length, 1), m.max_length, any_length), _sorted_items(containing), any_length
    )::question;
END $$;

-- Whether the store has all the itemsets of a question, or in a closed store, all their closures.
CREATE FUNCTION _is_stored(q question) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (q).segment IS NULL AND ((q).max_length = 1 OR (
    ((q).max_length > (q).model.max_length) IS NOT TRUE
    AND _floor_at((q).floors, (q).max_length) >= _floor_at((q).model.floors, (q).max_length)
));

-- Whether each of its itemsets has a stored row of its own.
CREATE FUNCTION _has_rows(q question) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN _is_stored(q) AND (q).model.keep = 'all';

-- The stored rows that a question reaches. A closed row may be longer than is asked for.
CREATE FUNCTION _stored_for(q question) RETURNS SETOF stored
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM _stored_at((q).floors[1], (q).model.level)
    WHERE count >= _floor_at((q).floors, length)
        AND (cardinality((q).containing) = 0 OR items @> (q).containing)
        AND (length <= (q).max_length OR (q).model.keep = 'closed' AND (q).max_length > 1);
END;
