-- name: own_search_path
-- A user's query names the user's tables.
SET LOCAL search_path TO DEFAULT;

-- name: columns_of
SELECT * FROM ({}
) AS segment LIMIT 0;

-- name: keys_of_one_column
SELECT DISTINCT key::text FROM ({}
) AS segment (key) WHERE key IS NOT NULL;

-- name: keys_of_several_columns
SELECT DISTINCT row(segment.*)::text FROM ({}
) AS segment;

-- name: in_model_zone
_moment_of({}, _time_zone());

-- name: groups
SELECT * FROM groups ORDER BY baskets DESC, name COLLATE "C";

-- name: item_counts
SELECT item, count, value FROM item_counts WHERE level IS NOT DISTINCT FROM (SELECT name FROM _level_of($1::text))
ORDER BY count DESC, item COLLATE "C";
