-- Among many comparisons, some differences are large by luck. Chance takes any of n of them beyond z standard errors
-- less than once in twenty times if z^2 >= 2 ln(20 n), so only those are shown.

-- name: end
-- The day after the last sale, $1, unless the report was asked to end sooner.
SELECT coalesce(least($1::date + 1, $2::text::date), current_date);

-- name: group_products
-- Each group's first $1 products by how clearly they sell better there than in the other groups.
WITH sold AS (
    SELECT *, sum(count) OVER (PARTITION BY item) AS everywhere FROM item_groups()
), compared AS (
    SELECT group_name, item, count AS count_after, count::float8 / sold.baskets AS support_after,
        (everywhere - count)::float8 / nullif(shop.baskets - sold.baskets, 0) AS support_before,
        chi_squared(count, everywhere, sold.baskets, shop.baskets) AS z_squared, count(*) OVER () AS comparisons
    FROM sold, (SELECT sum(baskets) AS baskets FROM groups) AS shop WHERE count >= 5
), ranked AS (
    SELECT *, row_number() OVER (PARTITION BY group_name ORDER BY z_squared DESC, item COLLATE "C") AS place
    FROM compared WHERE support_after > support_before AND z_squared >= 2 * ln(20.0 * comparisons)
)
SELECT * FROM ranked WHERE place <= $1 ORDER BY place;

-- name: closer_pairs
-- The pairs, each once, whose lift is clearly higher in the baskets $2 than in $1. The clearest come first.
SELECT antecedent, consequent, count_after, lift_after, CASE WHEN count_before > 1 THEN lift_before END AS lift_before
FROM (
    SELECT *, count(*) OVER () AS comparisons FROM compare_rules($1::text[], $2::text[], max_length => 2)
    WHERE antecedent COLLATE "C" < consequent
) AS compared
WHERE lift_z >= sqrt(2 * ln(20.0 * comparisons)) AND count_after > 1 AND lift_after > 1
ORDER BY lift_z DESC, antecedent COLLATE "C", consequent COLLATE "C" LIMIT $3;
