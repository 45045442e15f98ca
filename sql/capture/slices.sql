-- name: conditions
-- Each selects $2 pages of the table $1 or of one partition, whose bounds let the planner skip the others.
SELECT format(
    'tableoid = %s AND ctid >= ''(%s,0)'' AND ctid < ''(%s,0)'' AND %s',
    oid, page, page + $2::int, coalesce(pg_get_partition_constraintdef(oid), 'true')
)
FROM pg_class, generate_series(0, pg_relation_size(oid) / current_setting('block_size')::int, $2::int) AS page
WHERE relkind = 'r' AND oid IN (SELECT $1::regclass UNION SELECT relid FROM pg_partition_tree($1::regclass));

-- name: columns
-- How to declare the columns $2 of the table $1.
SELECT format('%I %s', attname, format_type(atttypid, atttypmod))
    || CASE WHEN attcollation <> 0 THEN ' COLLATE ' || attcollation::regcollation ELSE '' END
FROM unnest($2::text[]) WITH ORDINALITY AS used (name, position)
    JOIN pg_attribute ON attrelid = $1::regclass AND attname = name::name
ORDER BY position;

-- name: layout
-- Changes with each migration after which the snapshot shows other rows in the table $1, with its relations $2 and
-- its columns $3. These functions, and xmax, tell of the present and not of the snapshot.
SELECT
    to_regclass($1)::oid,
    ARRAY(SELECT pg_relation_filenode(relation) FROM unnest($2::oid[]) AS relation) AS files,
    ARRAY(SELECT xmax::text FROM pg_inherits WHERE inhparent = ANY ($2::oid[]) ORDER BY inhrelid) AS detached,
    ARRAY(
        SELECT pg_describe_object('pg_class'::regclass, attrelid, attnum) FROM pg_attribute
        WHERE attrelid = to_regclass($1) AND attname = ANY ($3::name[]) ORDER BY attnum
    ) AS columns;
