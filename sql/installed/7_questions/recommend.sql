-- What to offer beside a cart. Each item of the cart has its recent baskets vote, so the cost does not grow with
-- the history. The constants were chosen on the baskets that `benchmarks.histories.tuning` gives.

-- For each item of the cart, the weighted share of its voting baskets that hold another item.
--
-- A basket weighs more for each item of the cart that it holds, and less the longer it is. For a plain reader, the
-- basket most like the cart weighs no more for that than the second, or a cart could single it out. The 30 and the 3
-- damp a share that rests on few baskets, and a lone vote counts only where there is little else to go by.
CREATE FUNCTION _cart_votes(held item[], fewest int) RETURNS TABLE (voter int, voter_count int, id int, share float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH recent AS (
        SELECT own.id AS voter, latest.* FROM unnest(held) AS own, _latest_baskets(own, 1500 / cardinality(held)) AS latest
    ), overlap AS (
        SELECT tid, count(*) AS shared FROM recent GROUP BY tid HAVING count(*) > 1
    ), likeness AS MATERIALIZED (
        SELECT tid, least(shared, coalesce((SELECT shared FROM overlap ORDER BY 1 DESC OFFSET fewest - 1 LIMIT 1), 1)) AS shared
        FROM overlap
    )
    SELECT own.id, own.count, vote.* FROM unnest(held) AS own, LATERAL (
        WITH ballot AS (
            SELECT items, coalesce(shared * shared, 1) / (cardinality(items) + 20)::float8 ^ 3 AS weight
            FROM recent LEFT JOIN likeness USING (tid) WHERE voter = own.id
            ORDER BY weight DESC, sold_at DESC NULLS LAST, tid DESC LIMIT 750 / cardinality(held)
        )
        SELECT id, sum(weight) / (SELECT sum(weight) + 30 * avg(weight) FROM ballot) * count(*) / (count(*) + 3)
        FROM (SELECT unnest(items) AS id, weight FROM ballot) AS line
        GROUP BY id HAVING count(*) >= CASE WHEN own.count < 20 THEN fewest ELSE 2 END
    ) AS vote;
END;

-- The share of a customer's latest baskets that hold each item. A basket counts `fading` times as much as the next.
CREATE FUNCTION _usual_purchases(customer text, trips int, fading float8) RETURNS TABLE (id int, share float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH trip AS (
        SELECT items, fading ^ (row_number() OVER (ORDER BY sold_at DESC, tid DESC) - 1) AS weight
        FROM basket WHERE customer = $1 AND cardinality(items) > 0
        ORDER BY sold_at DESC, tid DESC LIMIT trips
    )
    SELECT id, sum(weight) / (SELECT sum(weight) + 2 FROM trip)
    FROM (SELECT unnest(items) AS id, weight FROM trip) AS line GROUP BY id;
END;

-- The `most` best items for a cart. If `explained`, each has the item of the cart that gave it the highest share.
--
-- Shares add as squares, so one strong rule outweighs many weak ones, and a rare item of the cart has more say than a
-- best-seller. A root of its own count then holds back an item that sells with anything. Only a shortlist gets that
-- far, to save looking up every count.
CREATE FUNCTION _suggestions(cart text[], most bigint, among text[], buyer text, explained boolean)
RETURNS TABLE (product item, given item)
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_mergejoin = off SET work_mem = '32MB' AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT levels := _level_of(NULL);
    fewest CONSTANT int := _least_count();
    in_cart CONSTANT int[] := _item_ids(cart);
    allowed CONSTANT int[] := CASE WHEN among IS NOT NULL THEN _item_ids(among) END;
    -- Of a long cart, the rarer items say more. One that sold once or twice says little.
    held CONSTANT item[] := ARRAY(
        SELECT known FROM item AS known WHERE level = 0 AND id = ANY (in_cart) AND count >= fewest
        ORDER BY count < 10, count, code COLLATE "C" LIMIT 20
    );
BEGIN
    RETURN QUERY
    WITH vote AS MATERIALIZED (
        SELECT * FROM _cart_votes(held, fewest)
    ), shortlist AS (
        SELECT id, sqrt(sum(square)) AS voted, 0.4 * sum(usual) AS usual FROM (
            SELECT id, share * share * ln(1 + m.baskets::float8 / voter_count) AS square, 0 AS usual FROM vote
            UNION ALL
            SELECT id, 0, share FROM _usual_purchases(buyer, 30, 0.9)
        ) AS reason
        GROUP BY id HAVING id NOT IN (SELECT unnest(in_cart)) AND (allowed IS NULL OR id IN (SELECT unnest(allowed)))
        ORDER BY sqrt(sum(square)) + 0.4 * sum(usual) DESC FETCH FIRST (most + 50) ROWS WITH TIES
    ), offer AS (
        SELECT id, product, voted / (product).count::float8 ^ 0.1 + usual AS score
        FROM shortlist, LATERAL (SELECT known FROM item AS known WHERE level = 0 AND id = shortlist.id OFFSET 0) AS found (product)
        ORDER BY score DESC, (product).code COLLATE "C" LIMIT most
    ), strongest AS (
        SELECT DISTINCT ON (vote.id) vote.id, given FROM vote JOIN unnest(held) AS given ON given.id = voter
        WHERE explained AND (vote.id IN (SELECT id FROM offer)) IS TRUE
        ORDER BY vote.id, share DESC, given.code COLLATE "C"
    )
    SELECT product, given FROM offer LEFT JOIN strongest USING (id) ORDER BY score DESC, (product).code COLLATE "C";
END $$;

CREATE FUNCTION recommend(cart text[], top bigint DEFAULT 10, among text[] DEFAULT NULL, customer text DEFAULT NULL)
RETURNS TABLE (item text, antecedent text[], count int, confidence float8, lift float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    m CONSTANT levels := _level_of(NULL);
BEGIN
    IF customer IS NOT NULL THEN
        PERFORM _require_baskets('recommend with a customer'), _require_option('customer', 'recommend with a customer');
    END IF;
    RETURN QUERY
    SELECT (product).code, r.antecedent, r.count, r.confidence, r.lift
    FROM _suggestions(cart, least(coalesce(_check_at_least('top', top, 0), 10), m.items), among, customer, true) WITH ORDINALITY
        LEFT JOIN LATERAL (
            SELECT rule.* FROM _pair_count(given, product, m.seed) AS together,
                _as_rule(ARRAY[(given).code], NULL, together, (given).count, (product).count, m.baskets) AS rule
            WHERE (given).id IS NOT NULL OFFSET 0
        ) AS r ON true
    ORDER BY ordinality;
END $$;
COMMENT ON FUNCTION recommend IS 'Items to offer beside a cart, best first, each with its rule.';
CALL _open_to_readers('recommend');
