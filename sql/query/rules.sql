-- name: itemsets
-- The rows of an itemset function.
SELECT * FROM {call}
WHERE length BETWEEN coalesce($1::bigint, 1) AND coalesce($2::bigint, length) AND items @> $3::text[]
ORDER BY {order} DESC, count DESC, length, items COLLATE "C"
LIMIT $4;

-- name: rules
-- The rows of a rule function, with or without the further measures.
SELECT * FROM {call} AS r {measures}
WHERE $1::float8 IS NULL OR lift >= $1
ORDER BY {order} DESC NULLS LAST, count DESC, antecedent COLLATE "C", consequent COLLATE "C"
LIMIT $2;

-- name: all
-- The view's rows need not be put aside first, as a function's are.
rules;

-- name: leading
-- A rule has the count and the value of its itemset, so the leading rules come from the leading itemsets.
(
    SELECT * FROM rules WHERE {figure} >= (
        SELECT min({figure})
        FROM (SELECT {figure} FROM frequent_itemsets WHERE length > 1 ORDER BY 1 DESC LIMIT {top}) AS top
    )
);

-- name: measures
-- The support gives back the number of baskets, of the model or of a segment.
CROSS JOIN measures(count, antecedent_count, consequent_count, round(count / support));

-- name: require_value
SELECT _require_option('value', $1);
