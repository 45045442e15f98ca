-- name: abridged
-- An index entry holds about 2,700 bytes. The digest keeps longer texts apart.
CASE WHEN octet_length({value}::text) <= 2000 THEN {value}::text
ELSE left({value}::text, 200) || '... ' || encode(sha256(convert_to({value}::text, 'UTF8')), 'hex') END COLLATE "default";

-- name: least
-- As text. A basket's lines seldom disagree, and only then are they sorted. Of 1.0 and 1.00 it is always the same one.
CASE WHEN min({value}::text COLLATE "C") IS NOT DISTINCT FROM max({value}::text COLLATE "C")
THEN min({value}::text COLLATE "C") ELSE (
    SELECT value::text COLLATE "C" FROM (SELECT unnest(array_agg({value})) AS value) AS each
    ORDER BY each.value, 1 LIMIT 1
) END;

-- name: netted
-- Each item once, as sold or as returned, with its amount in millionths. An absurd amount is cut, and
-- refused later unless its basket is left out. NaN and the infinities are taken as NULL.
-- A basket that is wholly returned has no items, but is not gone: it comes back if its return leaves the window.
SELECT summary.*, net.*
FROM ({summaries}) AS summary, LATERAL (
    SELECT CASE WHEN line_items IS NOT NULL THEN coalesce(array_agg(item) FILTER (WHERE sold), '{{}}') END AS sold_items,
        CASE WHEN line_items IS NOT NULL THEN coalesce({listed} FILTER (WHERE sold), '') END AS sold_list,
        CASE WHEN {valued} THEN array_agg(amount) FILTER (WHERE sold) END AS sold_amounts,
        array_agg(item ORDER BY item) FILTER (WHERE NOT sold) AS unsold_items,
        array_agg(amount ORDER BY item) FILTER (WHERE NOT sold) AS unsold_amounts
    FROM (
        SELECT item COLLATE "C", sum(CASE WHEN abs(quantity) < 'Infinity' THEN quantity ELSE 1 END) > 0 AS sold,
            least(greatest(
                coalesce(sum(value) FILTER (WHERE abs(value) < 'Infinity'), 0) * 1000000, -9.1e18
            ), 9.1e18)::int8 AS amount
        FROM (SELECT unnest(line_items) AS item, unnest(quantities) AS quantity, unnest(line_values) AS value) AS line
        GROUP BY 1
    ) AS each
) AS net;

-- name: checked
CASE WHEN 9e18::int8 < ANY ({0}) OR -9e18::int8 > ANY ({0}) THEN _refuse_amount(basket) ELSE {0} END;

-- name: limited
SELECT *, CASE WHEN too_large THEN '{{}}' ELSE sold_items END AS items,
    CASE WHEN too_large THEN '' ELSE sold_list END AS list, {money}
FROM (
    SELECT *, CASE
        WHEN cardinality(sold_items) <= {limit} THEN NULL
        WHEN (SELECT count(DISTINCT item COLLATE "C") FROM unnest(sold_items) AS item) > {limit} THEN true
    END AS too_large
    FROM ({baskets}) AS sold
) AS sized;
