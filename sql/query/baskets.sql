-- name: item_counts
(
    SELECT item, count, value, net_value FROM item_counts
    WHERE level IS NOT DISTINCT FROM (SELECT name FROM _level_of({level}))
        AND ({within}::text IS NULL OR item IN (SELECT unnest(_within({within}, {level}))))
) AS items;

-- name: columns_of
-- Here and below, a line break ends any comment in the user's query.
SELECT * FROM ({}
) AS segment LIMIT 0;

-- name: keys_of_one_column
SELECT DISTINCT key::text FROM ({}
) AS segment (key) WHERE key IS NOT NULL;

-- name: keys_of_several_columns
SELECT DISTINCT row(segment.*)::text FROM ({}
) AS segment;
