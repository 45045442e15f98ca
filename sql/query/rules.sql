-- name: leading
-- A rule has the count and the value of its itemset, so the leading rules come from the leading itemsets.
(
    SELECT * FROM rules WHERE {figure} >= (
        SELECT min({figure})
        FROM (SELECT {figure} FROM frequent_itemsets WHERE length > 1 ORDER BY 1 DESC LIMIT {top}) AS top
    )
) AS rules;
