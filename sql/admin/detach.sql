-- name: drop
-- An earlier one may have taken it along. Nothing else depends on it: that has been checked.
DROP {kind} IF EXISTS {name} CASCADE;

-- name: indexes
-- Those that `attach` made on the tables $1.
SELECT relname::text AS name, indrelid AS relation
FROM pg_index JOIN pg_class ON oid = indexrelid
WHERE indrelid = ANY ($1::oid[]) AND relname ~ '^incdb_key_[0-9a-f]{12}$' AND NOT relispartition
ORDER BY name;

-- name: unused_indexes
-- Those that `attach` made, on tables that no model watches any more.
SELECT nspname::text AS schema, i.relname::text AS name, t.relname::text AS table
FROM pg_index
    JOIN pg_class AS i ON i.oid = indexrelid
    JOIN pg_class AS t ON t.oid = indrelid
    JOIN pg_namespace AS n ON n.oid = t.relnamespace
WHERE i.relname ~ '^incdb_key_[0-9a-f]{12}$' AND NOT i.relispartition AND pg_has_role(t.relowner, 'USAGE')
    AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.oid AND tgname ~ '^incdb_.*_[0-9a-f]{12}$');

-- name: drop_index
DROP INDEX IF EXISTS {index};
