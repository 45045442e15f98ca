-- What could be delisted, and which products bring the large baskets.

-- A product's baskets in a segment, summed up. `own` is its amount in a basket, or 1 in a model without values.
-- A basket is safe if its customer has ever bought one of the `substitutes`.
CREATE FUNCTION _at_stake(product int, substitutes int[], shop baseline)
RETURNS TABLE (customers int, amount numeric, basket_amount numeric, alone float8, at_risk numeric)
LANGUAGE sql STABLE PARALLEL SAFE SET enable_seqscan = off
BEGIN ATOMIC
    WITH bought AS (
        SELECT customer, count(*) AS baskets, count(*) FILTER (WHERE cardinality(items) = 1) AS alone,
            sum(coalesce(amounts[array_position(items, product)], 1)) AS own,
            sum((SELECT sum(amount) FROM unnest(amounts) AS amount)) AS whole
        FROM basket WHERE tid = ANY ((SELECT _covered(_tids_of_item(product), shop))::int[])
        GROUP BY customer
    )
    SELECT count(customer)::int, sum(own), sum(whole) / sum(baskets), sum(alone)::float8 / sum(baskets)::float8,
        coalesce(sum(own) FILTER (WHERE NOT EXISTS (
            SELECT FROM basket WHERE customer = bought.customer AND items && substitutes
        )), 0)
    FROM bought;
END;

CREATE FUNCTION range_review(
    within text DEFAULT NULL, top int DEFAULT 50, level text DEFAULT NULL,
    groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL
) RETURNS TABLE (
    item text, count int, customers int, net_value numeric, basket_value numeric, alone float8, substitute text, at_risk numeric
)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '32MB' AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT levels := _level_of(NULL);
    shop CONSTANT baseline := _baseline(m, _segment('range_review', NULL, groups, since, until));
    wanted CONSTANT text[] := _within(within, NULL, (_level_of($3)).name);
    products CONSTANT text[] := ARRAY(
        SELECT code FROM item CROSS JOIN _sold(id, shop) AS sold JOIN item_counts AS listed ON listed.item = code AND listed.level IS NULL
        WHERE item.level = 0 AND sold.alone > 0 AND (wanted IS NULL OR code = ANY (wanted))
        ORDER BY sold.alone < shop.fewest_shown, sold.alone, listed.net_value, code COLLATE "C"
        LIMIT CASE WHEN wanted IS NULL THEN 200 END
    );
BEGIN
    PERFORM _check_size(cardinality(products), 20000, 'products', 'Name a smaller category.');
    RETURN QUERY
    WITH stand_in AS (
        SELECT item AS code, array_agg(substitute ORDER BY rank) AS substitutes FROM _ranked_substitutes(products, 3, 1) GROUP BY 1
    ), returned AS (
        SELECT code, sum(amount) AS returned_amount FROM returned_lines
        WHERE (groups IS NULL OR group_name = ANY (groups)) AND (since IS NULL OR sold_at >= _moment_of(since, _time_zone()))
            AND (until IS NULL OR sold_at < _moment_of(until, _time_zone()))
        GROUP BY code
    )
    SELECT code, sold.alone,
        CASE WHEN shop.knows_most_customers IS NOT NULL AND (stake.customers > 1 OR shop.fewest_shown = 1) THEN stake.customers END,
        CASE WHEN m.valued AND _knows_returns() THEN _as_value(amount + coalesce(returned_amount, 0)) END,
        _as_value(round(basket_amount)), stake.alone, substitutes[1], CASE WHEN m.valued THEN _as_value(at_risk) ELSE at_risk END
    FROM unnest(products) AS code
        CROSS JOIN _item_id(code) AS id CROSS JOIN _sold(id, shop) AS sold
        LEFT JOIN stand_in USING (code) LEFT JOIN returned USING (code)
        LEFT JOIN LATERAL _at_stake(id, _item_ids(substitutes), shop) AS stake ON sold.alone >= shop.fewest_shown
    ORDER BY 8, 2, code COLLATE "C" LIMIT coalesce(_check_at_least('top', top, 0), 50);
END $$;
COMMENT ON FUNCTION range_review IS 'The products of a category, or those that sell least, by the sales that delisting each would put at risk.';
CALL _open_to_readers('range_review');
