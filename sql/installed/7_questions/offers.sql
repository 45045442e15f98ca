-- What a storefront shows: the rankings of the other questions, without their figures, and only what can be sold.

-- Whether the session's role may see baskets, or has the mark of `grant --storefront`, which is a grant on one column.
CREATE FUNCTION _may_name_customers() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN has_table_privilege(_asking_role(), 'baskets'::regclass, 'SELECT') OR EXISTS (
    SELECT FROM pg_attribute, aclexplode(attacl)
    WHERE attrelid = 'incdb_version'::regclass AND attname = 'installed_in' AND privilege_type = 'SELECT'
        AND (grantee = 0 OR pg_has_role(_asking_role(), grantee, 'USAGE'))
);

-- The share of the shop's latest baskets that hold each item. One sale counts as none, or a list would give it away.
CREATE FUNCTION _recent_sales() RETURNS TABLE (id int, share float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT id, count(*) / 2000::float8 FROM (
        SELECT unnest(items) FROM (
            (SELECT items FROM basket WHERE sold_at IS NOT NULL AND cardinality(items) > 0 ORDER BY sold_at DESC, tid DESC LIMIT 2000)
            UNION ALL
            (SELECT items FROM basket WHERE sold_at IS NULL AND cardinality(items) > 0 ORDER BY tid DESC LIMIT 2000)
            LIMIT 2000
        ) AS latest
    ) AS line (id)
    GROUP BY id HAVING count(*) > 1;
END;

-- The first `depth` products that one reason gives, best first. Fewer mean that it has no more.
CREATE FUNCTION _candidates(reason text, subjects text[], depth bigint, buyer text, channel text) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    CASE reason
    WHEN 'pinned' THEN RETURN ARRAY(
        SELECT other FROM unnest(subjects) AS subject, _pins(subject) ORDER BY rank, other COLLATE "C" LIMIT depth
    );
    WHEN 'companion' THEN RETURN ARRAY(
        SELECT code FROM _baseline(_level_of(NULL)) AS shop, unnest(_item_ids(subjects[:5])) AS own,
            _latest_tids(own, 1000) AS latest, _neighbours(latest, shop, shop.pair_chances, depth, ARRAY[own])
        WHERE is_lead OR NOT weak ORDER BY weak, rank, code COLLATE "C" LIMIT depth
    );
    WHEN 'cart' THEN RETURN ARRAY(SELECT (product).code FROM _suggestions(subjects, depth, NULL, buyer, false));
    WHEN 'substitute' THEN RETURN ARRAY(
        SELECT substitute FROM _ranked_substitutes(subjects[:5], depth, 1) WHERE score > 0
        ORDER BY rank, substitute COLLATE "C" LIMIT depth
    );
    WHEN 'bought' THEN RETURN ARRAY(
        SELECT code FROM _usual_purchases(buyer, 100, 0.95) AS own LEFT JOIN _recent_sales() AS shop USING (id), _item_code(id) AS code
        ORDER BY own.share * (coalesce(shop.share, 0) + 0.0005) ^ 0.25 DESC, code COLLATE "C" LIMIT depth
    );
    WHEN 'category' THEN RETURN ARRAY(
        SELECT code FROM (
            SELECT DISTINCT finest, names[finest] AS name
            FROM unnest(subjects[:20]) AS subject, _categories_of(subject) AS names, _finest_level(names) AS finest
            WHERE finest IS NOT NULL
        ) AS shelf, unnest(_overlapping(name, finest, 0)) AS shelved (code)
        ORDER BY (SELECT count FROM item WHERE level = 0 AND code = shelved.code) DESC NULLS LAST, code COLLATE "C" LIMIT depth
    );
    WHEN 'popular' THEN RETURN ARRAY(
        (
            SELECT code FROM (SELECT * FROM _recent_sales() ORDER BY share DESC FETCH FIRST (depth) ROWS WITH TIES) AS best,
                LATERAL (SELECT code, count FROM item WHERE level = 0 AND id = best.id OFFSET 0) AS sold
            ORDER BY share DESC, count DESC, code COLLATE "C"
        ) UNION ALL (
            SELECT stocked.code FROM _sellable(NULL, channel) AS stocked (code)
            ORDER BY (SELECT count FROM item WHERE level = 0 AND code = stocked.code) DESC NULLS LAST, stocked.code COLLATE "C"
        )
        LIMIT depth
    );
    END CASE;
END $$;

-- Each reason in turn adds its best that can be sold. If its head has too few of those, it is asked for ten times more.
CREATE FUNCTION offers(
    kind text, items text[] DEFAULT NULL, top int DEFAULT 10, customer text DEFAULT NULL, channel text DEFAULT NULL,
    exclude text[] DEFAULT NULL
) RETURNS TABLE (rank int, item text, name text, reason text)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan SET work_mem = '32MB' AS $$
DECLARE
    most CONSTANT int := coalesce(_check_at_least('top', top, 0), 10);
    turns CONSTANT text[] := CASE kind
        WHEN 'page' THEN '{pinned, companion, category, popular}'
        WHEN 'cart' THEN '{cart, category, popular}'
        WHEN 'instead' THEN '{substitute, category}'
        WHEN 'again' THEN '{bought}'
    END;
    subjects text[];
    offered text[] := '{}';
    reasons text[] := '{}';
    turn text;
    depth bigint;
    ranked text[];
    on_sale text[];
    added text[];
BEGIN
    IF turns IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('kind is page, cart, instead or again; not %L.', kind);
    END IF;
    PERFORM _check_size(most, 100, 'offers', 'Ask for a smaller top.'),
        _check_size(cardinality(items), 1000, 'items', 'Give fewer.'),
        _check_size(cardinality(exclude), 10000, 'items to exclude', 'Leave them out of --sellable instead.');
    IF customer IS NOT NULL AND NOT _may_name_customers() THEN
        RAISE insufficient_privilege
        USING MESSAGE = 'Offers for a customer show what they bought, so they need `incdb grant ROLE --storefront`.';
    END IF;
    IF customer IS NOT NULL OR kind = 'again' THEN
        PERFORM _require_option('customer', 'An offer for a customer');
    END IF;
    subjects := ARRAY(SELECT code FROM unnest(items) WITH ORDINALITY AS code WHERE code IS NOT NULL GROUP BY code ORDER BY min(ordinality));
    FOREACH turn IN ARRAY turns LOOP
        EXIT WHEN cardinality(offered) = most;
        depth := 2 * most + 10;
        LOOP
            ranked := _candidates(turn, subjects, depth, customer, channel);
            on_sale := ARRAY(SELECT _sellable(ranked, channel));
            added := ARRAY(
                SELECT code FROM unnest(ranked) WITH ORDINALITY AS code
                WHERE code IN (SELECT unnest(on_sale) EXCEPT SELECT unnest(offered || subjects || ARRAY(SELECT unnest(exclude))))
                GROUP BY code ORDER BY min(ordinality) LIMIT most - cardinality(offered)
            );
            EXIT WHEN cardinality(offered || added) = most OR cardinality(ranked) < depth;
            depth := 10 * depth;
        END LOOP;
        offered := offered || added;
        reasons := reasons || array_fill(turn, ARRAY[cardinality(added)]);
    END LOOP;
    RETURN QUERY SELECT ordinality::int, code, label, why FROM unnest(offered, names(offered), reasons) WITH ORDINALITY AS _ (code, label, why);
END $$;
COMMENT ON FUNCTION offers IS 'What to show on a page, in a cart, instead of a product, or to buy again.';
CALL _open_to_storefront('offers');

-- The page of each product that has sold or can be sold.
CREATE FUNCTION all_pages(top int DEFAULT 10, channel text DEFAULT NULL, exclude text[] DEFAULT NULL)
RETURNS TABLE (page text, rank int, item text, name text, reason text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
    SELECT code, offer.*
    FROM (SELECT code FROM item WHERE level = 0 UNION SELECT _sellable(NULL, channel)) AS product,
        offers('page', ARRAY[code], top, NULL, channel, exclude) AS offer
    ORDER BY code COLLATE "C", rank
$$;
COMMENT ON FUNCTION all_pages IS 'The offers on every product''s page.';
CALL _open_to_readers('all_pages');
