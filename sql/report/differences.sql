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
-- The first $1 pairs whose lift is clearly higher in the second set of baskets of a comparison. A lift also rises when
-- both products just sell less, so the pair's support must be higher too.
SELECT antecedent, consequent, count_after, lift_after, CASE WHEN count_before > 1 THEN lift_before END AS lift_before
FROM (SELECT *, count(*) OVER () AS comparisons FROM ({comparison}) AS pairs) AS compared
WHERE lift_z >= sqrt(2 * ln(20.0 * comparisons)) AND count_after > 1 AND lift_after > 1 AND support_after > support_before
ORDER BY lift_z DESC, antecedent COLLATE "C", consequent COLLATE "C" LIMIT $1;

-- name: against_baskets
-- The baskets $2 against the baskets $5, for each pair that has the support $3 and the count $4 in either.
SELECT * FROM compare_rules($5::text[], $2::text[], min_support => $3, min_count => $4, max_length => 2)
WHERE antecedent COLLATE "C" < consequent;

-- name: against_rest
-- The same against the rest of the shop's $5 baskets. Counting those by subtraction spares a search of nearly the whole
-- shop for every group.
WITH counted AS MATERIALIZED (
    SELECT *, count_of(antecedent || consequent) - count AS rest_both,
        count_of(antecedent) - antecedent_count AS rest_left, count_of(consequent) - consequent_count AS rest_right
    FROM rules_in($2::text[], min_support => $3, min_count => $4, max_length => 2)
    WHERE antecedent COLLATE "C" < consequent
)
SELECT here.antecedent, here.consequent, here.count AS count_after, here.support AS support_after, here.lift AS lift_after,
    rest.count AS count_before, rest.support AS support_before, rest.lift AS lift_before, lift_z
FROM counted AS here, cardinality($2::text[]) AS size,
    _as_rule(NULL, NULL, rest_both, rest_left, rest_right, $5::int - size) AS rest,
    _lift_z(rest_both, rest_left::float8 * rest_right / nullif($5::int - size, 0), here.count, here.count / here.lift) AS lift_z;
