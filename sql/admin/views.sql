-- name: saved
-- The saved views of the model $1, but for any that were dropped by hand.
SELECT name, materialized, saved_as AS definition
FROM incdb_object
WHERE saved_as IS NOT NULL AND to_regclass(format('%I.%I', $1::text, name)) IS NOT NULL
ORDER BY name COLLATE "C";

-- name: record
-- A snapshot begins as a table.
INSERT INTO incdb_object (kind, name, level, saved_as, materialized)
VALUES (CASE WHEN $3 THEN 'table' ELSE 'view' END, $1, 1, $2, $3);

-- name: forget
DELETE FROM incdb_object WHERE name = ANY ($1) AND kind IN ('view', 'table');

-- name: live
-- The last statement tries the thresholds.
CREATE VIEW {name} AS SELECT * FROM {rows};
COMMENT ON VIEW {name} IS {comment};
SELECT count(*) FROM {name};
