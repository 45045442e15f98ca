-- name: indexes
-- Those that `attach` made on the tables $1.
SELECT relname::text AS name, indrelid AS relation
FROM pg_index JOIN pg_class ON oid = indexrelid
WHERE indrelid = ANY ($1::oid[]) AND relname ~ '^incdb_key_[0-9a-f]{12}$' AND NOT relispartition
ORDER BY name;
