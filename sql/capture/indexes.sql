-- name: lacking
-- Those of the tables $1 that have no index which starts with the columns $2, in any order.
SELECT relation FROM unnest($1::oid[]) AS relation
WHERE NOT EXISTS (
    SELECT FROM pg_index JOIN pg_class AS c ON c.oid = indexrelid JOIN pg_am AS am ON am.oid = relam
    WHERE indrelid = relation AND indisvalid AND indpred IS NULL AND amname IN ('btree', 'hash')
        AND $2::text[] <@ ARRAY(
            SELECT attname::text
            FROM generate_series(0, least(cardinality($2::text[]), indnkeyatts) - 1) AS position
                JOIN pg_attribute ON attrelid = relation AND attnum = indkey[position]
            WHERE attcollation = indcollation[position]
        )
);

-- name: own_b_trees
-- The B-trees on plain columns that incdb made for the table $1, each with those columns' numbers.
SELECT nspname::text AS schema, relname::text AS name, indkey::int2[] AS numbers
FROM pg_index
    JOIN pg_class AS c ON c.oid = indexrelid
    JOIN pg_namespace AS n ON n.oid = relnamespace
    JOIN pg_am AS am ON am.oid = relam
WHERE indrelid = $1::oid AND relname ~ '^incdb_key_[0-9a-f]{12}$' AND amname = 'btree' AND indexprs IS NULL;

-- name: unused
-- Those that `attach` made, on tables that no model watches any more.
SELECT nspname::text AS schema, i.relname::text AS name, t.relname::text AS table
FROM pg_index
    JOIN pg_class AS i ON i.oid = indexrelid
    JOIN pg_class AS t ON t.oid = indrelid
    JOIN pg_namespace AS n ON n.oid = t.relnamespace
WHERE i.relname ~ '^incdb_key_[0-9a-f]{12}$' AND NOT i.relispartition AND pg_has_role(t.relowner, 'USAGE')
    AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.oid AND tgname ~ '^incdb_.*_[0-9a-f]{12}$');
