-- name: take_moved
UPDATE category SET moved = false WHERE moved RETURNING textsend(code);

-- name: names
-- For each of the $2 levels, the categories of the products $1.
WITH product AS MATERIALIZED (
    SELECT place, (SELECT names FROM category WHERE code = given.code LIMIT 1)
    FROM unnest($1::text[]) WITH ORDINALITY AS given (code, place)
)
SELECT ARRAY(SELECT textsend(names[level]) FROM product ORDER BY place) FROM generate_series(1, $2::int) AS level;

-- name: delete
DELETE FROM category_basket WHERE level = $1 AND tid = ANY ($2::int[]);
