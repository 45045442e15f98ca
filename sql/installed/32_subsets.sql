-- The frequent itemsets of either store.
--
-- A closed store holds few of them. Each of the others has the highest count among its supersets that are
-- one item longer, so they follow from the closed sets one length at a time, from the longest down.

-- A row type. Unlike a composite type, a view can be replaced by an upgrade.
CREATE OR REPLACE VIEW counted AS SELECT NULL::text[] AS items, 0 AS count WHERE false;

-- The stored rows that reach a count. The index is on `tier`.
CREATE OR REPLACE FUNCTION stored_at(needed int) RETURNS SETOF product_itemset
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM product_itemset WHERE tier > needed / 2 AND count >= needed;
END;

-- Stirling's series, past the point where it is good to the last digit.
CREATE OR REPLACE FUNCTION ln_factorial(n float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN n <= 20 THEN ln(factorial(n::int)::float8)
    ELSE (n + 0.5) * ln(n) - n + ln(2 * pi()) / 2
        + (1 - (1 - (2 - 1.5 / (n * n)) / (7 * n * n)) / (30 * n * n)) / (12 * n)
END;

CREATE OR REPLACE FUNCTION ln_choose(n float8, k float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k);

-- How many rows `combinations` would give, for checking a limit. It stops growing far above every limit.
CREATE OR REPLACE FUNCTION choose(n int, k int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN k > n THEN 0 ELSE round(exp(least(ln_choose(n, k), 100))) END;

-- Each way to pick so many of the items, in their order.
CREATE OR REPLACE FUNCTION combinations(items text[], size int) RETURNS TABLE (picked text[])
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH RECURSIVE pick (picked, rest) AS (
        SELECT '{}'::text[], items
        UNION ALL
        SELECT picked || rest[place], CASE WHEN cardinality(picked) + 1 < size THEN rest[place + 1:] END
        FROM (
            SELECT *, generate_series(1, cardinality(rest) - (size - cardinality(picked) - 1)) AS place
            FROM pick WHERE cardinality(picked) < size
        ) AS step
    )
    SELECT picked FROM pick WHERE cardinality(picked) = size;
END;

-- Every non-empty subset of the seeds up to a length, with the highest count of a seed that holds it.
CREATE OR REPLACE FUNCTION subsets(seeds counted[], max_length int) RETURNS SETOF counted
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' AS $$
DECLARE
    most CONSTANT int := 1000000;
    remedy CONSTANT text := format(
        'Ask for a higher min_support or min_count, or store every itemset with %s.', set_command('--keep all')
    );
    longest int := (SELECT coalesce(max(cardinality(items)), 0) FROM unnest(seeds));
    start int := least(longest, max_length);
    total bigint := 0;
    level counted[];
BEGIN
    PERFORM check_size(sum(choose(longest, size)), most, 'derived itemsets', remedy)
    FROM generate_series(1, start) AS size;
    PERFORM check_size(count(*), most, 'derived itemsets', remedy) FROM unnest(seeds) WHERE cardinality(items) <= start;
    PERFORM check_size(sum(alike * choose(length, start)), 10 * most, 'subsets of closed itemsets', remedy)
    FROM (SELECT cardinality(items) AS length, count(*) AS alike FROM unnest(seeds) GROUP BY 1) AS lengths;

    FOR size IN REVERSE start..1 LOOP
        level := ARRAY(
            SELECT (items, max(count))::counted FROM (
                SELECT items, count FROM unnest(seeds) WHERE cardinality(items) = size
                UNION ALL
                SELECT array_remove(items, unnest(items)), count FROM unnest(level)
                UNION ALL
                SELECT picked, count FROM unnest(seeds), combinations(items, size)
                WHERE size = start AND cardinality(items) > size
            ) AS subset
            GROUP BY items
        );
        total := total + cardinality(level);
        -- To refuse early: this many sets have at least the subsets of as many drawn from the fewest items
        -- (Kruskal and Katona).
        PERFORM check_size(total + coalesce(sum(choose(fewest, shorter)), 0), most, 'derived itemsets', remedy)
        FROM generate_series(1, size - 1) AS shorter, (
            SELECT max(n) FROM generate_series(size, size + 40) AS n WHERE choose(n, size) <= cardinality(level)
        ) AS drawn (fewest);
        RETURN QUERY SELECT * FROM unnest(level);
    END LOOP;
END $$;

-- All the itemsets that these stored rows stand for.
CREATE OR REPLACE FUNCTION expanded(stored counted[], max_length int DEFAULT NULL) RETURNS counted[]
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE (SELECT keep FROM settings)
    WHEN 'closed' THEN ARRAY(SELECT s FROM subsets(stored, max_length) AS s)
    ELSE ARRAY(SELECT s FROM unnest(stored) AS s WHERE (cardinality(items) > max_length) IS NOT TRUE)
END;

-- The itemsets that reach a count and hold all of `containing`, and all their subsets.
CREATE OR REPLACE FUNCTION itemsets_at(needed int, containing text[] DEFAULT '{}', max_length int DEFAULT NULL)
RETURNS counted[]
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    stored counted[] := ARRAY(
        SELECT (items, count)::counted FROM stored_at(needed)
        WHERE (cardinality(containing) = 0 OR items @> containing)
            AND (max_length IS DISTINCT FROM 1 OR cardinality(items) = 1)  -- Single items are always stored.
    );
BEGIN
    IF cardinality(containing) > 0 THEN
        -- The closure of a subset is a subset too, so these rows carry all the counts.
        stored := ARRAY(
            SELECT (found.items, found.count)::counted
            FROM subsets(stored, NULL) AS subset, LATERAL (SELECT * FROM stored_row(subset.items) LIMIT 1) AS found
        );
    END IF;
    RETURN expanded(stored, max_length);
END $$;
