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

CREATE FUNCTION _sorted_items(items text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT DISTINCT item COLLATE "C" FROM unnest(items) AS item ORDER BY 1);

-- A question with the defaults filled in. `keys` are those of a segment's baskets.
CREATE FUNCTION _question(
    level text, min_support float8, min_count bigint, max_length int DEFAULT NULL, containing text[] DEFAULT NULL,
    keys text[] DEFAULT NULL
) RETURNS question
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    m CONSTANT levels := _level_of(level);
    any_length CONSTANT int := 2147483647;
    segment int[];
    baskets int := m.baskets;
    needed int;
BEGIN
    IF keys IS NOT NULL THEN
        segment := _tids_of(keys);
        IF m.level > 0 THEN
            segment := ARRAY(SELECT tid FROM _contents_of(segment, m.level));
        END IF;
        baskets := cardinality(segment);
    END IF;
    needed := _threshold(min_support, min_count, baskets);
    IF needed IS NULL AND keys IS NOT NULL THEN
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

-- The stored rows that a question reaches. A closed row may be longer than is asked for.
CREATE FUNCTION _stored_for(q question) RETURNS SETOF stored
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM _stored_at((q).floors[1], (q).model.level)
    WHERE count >= _floor_at((q).floors, length)
        AND (cardinality((q).containing) = 0 OR items @> (q).containing)
        AND (length <= (q).max_length OR (q).model.keep = 'closed' AND (q).max_length > 1);
END;

-- A sorted array with one more item.
CREATE FUNCTION _with_item(items text[], item text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN items[:width_bucket(item COLLATE "C", items)] || item || items[width_bucket(item COLLATE "C", items) + 1:];

-- Stirling's series, past the point where it is good to the last digit.
CREATE FUNCTION _ln_factorial(n float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN n <= 20 THEN ln(factorial(n::int)::float8)
    ELSE (n + 0.5) * ln(n) - n + ln(2 * pi()) / 2
        + (1 - (1 - (2 - 1.5 / (n * n)) / (7 * n * n)) / (30 * n * n)) / (12 * n)
END;

CREATE FUNCTION _ln_choose(n float8, k float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN _ln_factorial(n) - _ln_factorial(k) - _ln_factorial(n - k);

-- The ways to pick k of n. It stops growing short of an overflow.
CREATE FUNCTION _choose(n int, k int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN k > n THEN 0 ELSE round(exp(least(_ln_choose(n, k), 600))) END;

-- The ways to pick from 1 to k of n. Past 64, there are too many for every purpose.
CREATE FUNCTION _choose_up_to(n int, k int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT coalesce(sum(_choose(n, size)), 0) FROM generate_series(1, least(n, k, 64)) AS size);
