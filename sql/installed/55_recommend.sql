-- What to offer beside a cart.
--
-- A rule applies if the cart holds its antecedent. Its score is its confidence, with three corrections that
-- `python -m benchmarks.queries` measures:
-- * Several items mostly meet in large baskets, which hold everything. So the antecedent's count is raised
--   halfway, geometrically, to that of its rarest item.
-- * Five baskets more damp a rule that rests on few.
-- * A root of the confidence in reverse favours an item that belongs with the cart over one that sells with anything.
-- None of them counts against an item that the rest of the antecedent implies, so both stores rank alike.
--
-- A best-seller is in a large part of all itemsets, nearly all of them negligible beside it. So rules in under a
-- fiftieth of the baskets of each antecedent item rank after all others, and are read only if those run out.

-- Each item's best rule, among those that are in at least `share` of the baskets of an antecedent item.
-- `IS TRUE` keeps a condition a plain filter, out of the planner's choice of indexes and joins.
CREATE OR REPLACE FUNCTION offers(cart text[], among text[], share float8, m settings)
RETURNS TABLE (item text, antecedent text[], count int, confidence float8, lift float8, score float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH held AS (
        SELECT items, count, greatest((m).min_count, ceil(count * share)::int) AS needed,
            share > 0 AND count > (m).baskets / 16 AS popular
        FROM unnest(cart) AS item, LATERAL (SELECT * FROM product_itemset WHERE key = item_key(item, (m).seed) LIMIT 1) AS s
        WHERE items = ARRAY[item] AND count >= (m).min_count
    ), found AS (
        -- An ordinary item is in few rows, and few rows have the count that a best-seller needs.
        SELECT s.* FROM held, LATERAL (
            SELECT items, count FROM product_itemset WHERE items @> held.items AND count >= needed OFFSET 0
        ) AS s
        WHERE NOT popular
        UNION
        SELECT items, count FROM product_itemset AS s
        WHERE tier > (SELECT min(needed) / 2 FROM held WHERE popular)
            AND (items && ARRAY(SELECT items[1] FROM held WHERE popular)) IS TRUE
            AND EXISTS (SELECT FROM held WHERE popular AND s.count >= needed AND s.items @> items OFFSET 0)
    ), split AS MATERIALIZED (
        SELECT items, count, ARRAY(
            SELECT part FROM (SELECT unnest(items)) AS p (part) WHERE (part IN (SELECT unnest(cart))) IS TRUE
        ) AS antecedent
        FROM found
    ), rule AS (
        -- A closed row stands for a rule to each of its items outside the cart.
        SELECT antecedent, item, max(count) AS count FROM (
            SELECT *, unnest(items) AS item FROM split
            WHERE (m).keep = 'closed' OR cardinality(items) = cardinality(antecedent) + 1
        ) AS part
        WHERE item <> ALL (antecedent) AND (among IS NULL OR item IN (SELECT unnest(among)))
        GROUP BY antecedent, item
    ), premise AS MATERIALIZED (
        SELECT antecedent, array_agg(item) AS consequents, array_agg(count) AS counts, coalesce(
            (SELECT count FROM stored_row(antecedent)), (SELECT max(count) FROM product_itemset WHERE items @> antecedent)
        ) AS antecedent_count, (SELECT min(count) FROM held WHERE items <@ antecedent) AS rarest
        FROM rule GROUP BY antecedent
    )
    SELECT DISTINCT ON (item COLLATE "C") item, r.antecedent, r.count, confidence, lift,
        r.count / (sqrt(rarest::float8 * r.antecedent_count) + 5) * (r.count::float8 / consequent_count) ^ 0.15 AS score
    FROM premise, unnest(consequents, counts) AS offer (item, count),
        LATERAL (SELECT count FROM product_itemset WHERE key = item_key(item, (m).seed) LIMIT 1) AS single,
        as_rule(premise.antecedent, NULL, offer.count, premise.antecedent_count, single.count, (m).baskets) AS r
    -- Of equal rules the longest is taken, because only that one is sure to be seen in a closed store.
    ORDER BY item COLLATE "C", score DESC, cardinality(r.antecedent) DESC, r.antecedent COLLATE "C";
END;

-- The plan is made once per connection, and the index that it needs does not depend on the cart.
CREATE OR REPLACE FUNCTION recommend(cart text[], top bigint DEFAULT 10, among text[] DEFAULT NULL)
RETURNS TABLE (item text, antecedent text[], count int, confidence float8, lift float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET work_mem = '64MB' AS $$
DECLARE
    m settings := (SELECT s FROM settings AS s);
    share float8;
    offered text[] := '{}';
BEGIN
    top := coalesce(check_at_least('top', top, 0), 10);
    cart := ARRAY(SELECT DISTINCT held FROM unnest(cart) AS held WHERE held IS NOT NULL);
    FOREACH share IN ARRAY '{0.02, 0}'::float8[] LOOP
        EXIT WHEN cardinality(offered) = top;
        FOR item, antecedent, count, confidence, lift IN
            SELECT o.* FROM offers(cart, among, share, m) AS o WHERE o.item NOT IN (SELECT unnest(offered))
            ORDER BY score DESC, o.item COLLATE "C" LIMIT top - cardinality(offered)
        LOOP
            offered := offered || item;
            RETURN NEXT;
        END LOOP;
    END LOOP;
END $$;
COMMENT ON FUNCTION recommend IS 'Items to offer beside a cart, best first, each with its rule. Open to every reader.';
