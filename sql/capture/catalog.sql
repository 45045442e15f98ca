-- name: relations
-- The relation $1, and then its partitions, parents first.
WITH RECURSIVE tree AS (
    SELECT $1::oid AS oid, NULL::oid AS parent, NULL::text AS membership, 0 AS depth
    UNION ALL
    SELECT inhrelid, inhparent, concat_ws(' ', inhrelid, pg_inherits.xmin), depth + 1
    FROM tree
        JOIN pg_class ON pg_class.oid = tree.oid AND relkind = 'p'
        JOIN pg_inherits ON inhparent = tree.oid AND NOT inhdetachpending
)
SELECT
    c.oid, nspname::text AS schema, relname::text AS name, relkind::text AS kind,
    relpersistence::text AS persistence, relfilenode AS file, parent, membership,
    pg_has_role(relowner, 'USAGE') AS owned,
    (SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = c.oid LIMIT 1) AS child,
    ev_action::text AS tree,
    hashtextextended(ev_action::text, 0) AS tree_digest,
    EXISTS (
        SELECT FROM pg_options_to_table(reloptions)
        WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END
    ) AS security_invoker
FROM tree
    JOIN pg_class AS c USING (oid)
    JOIN pg_namespace AS n ON n.oid = relnamespace
    LEFT JOIN pg_rewrite ON ev_class = c.oid AND rulename = '_RETURN'
ORDER BY depth, c.oid;

-- name: columns
-- Of the relation whose name or OID is $1, or of a query, as $2 describes them. `base` is the type under any domains.
-- `meaning` is what gives a column its values, and `properties` are what a migration can alter without changing one.
-- A column has `one_spelling` if equal values have equal text, unlike 1.0 and 1.00.
WITH RECURSIVE typed AS (
    SELECT attrelid, attnum, attname AS name, atttypid AS type, attcollation AS collated, atttypid AS base
    FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT NULL, NULL, *, type FROM json_to_recordset($2::text::json) AS described (name name, type oid, collated oid)
    UNION ALL
    SELECT attrelid, attnum, name, type, collated, typbasetype FROM typed JOIN pg_type ON oid = base AND typtype = 'd'
)
SELECT
    attnum AS number, name::text, type, attgenerated = 'v' AS virtual,
    base AS base_oid, nspname::text AS base_schema, typname::text AS base, typcategory = 'A' AS is_array,
    typtype = 'e' AND base <> type AS enum_in_domain,
    typtype = 'e' OR (
        base = ANY ('{bool,int2,int4,int8,uuid,date,timestamp,timestamptz,text,varchar,bpchar}'::regtype[])
        AND collisdeterministic IS NOT FALSE
    ) AS one_spelling,
    EXISTS (
        SELECT FROM pg_operator WHERE (oprname, oprleft, oprright, oprnamespace) = ('=', base, base, typnamespace)
    ) AS has_own_equals,
    CASE
        WHEN typlen > 0 THEN typlen
        WHEN typname IN ('varchar', 'bpchar') AND atttypmod > 0 THEN 4 * atttypmod
        WHEN typname = 'numeric' AND atttypmod > 0 THEN 512
    END AS most_bytes,
    concat_ws(' ', attnum, pg_attribute.xmin) AS version,
    concat_ws(' ', attnum, atttypid, atttypmod, attcollation, CASE WHEN attgenerated <> '' THEN d.oid END) AS meaning,
    concat(ROW(d.oid, attnotnull, attidentity, attstattarget, attstorage, attcompression, attoptions, attacl)) AS properties,
    (SELECT ARRAY[nspname::text, collname::text] FROM pg_namespace WHERE oid = collnamespace) AS collation,
    CASE WHEN NOT collisdeterministic THEN pg_collation_actual_version(c.oid) END AS collation_version
FROM typed
    JOIN pg_type AS t ON t.oid = base AND typtype <> 'd'
    JOIN pg_namespace AS n ON n.oid = typnamespace
    LEFT JOIN pg_attribute USING (attrelid, attnum)
    LEFT JOIN pg_attrdef AS d ON (adrelid, adnum) = (attrelid, attnum)
    LEFT JOIN pg_collation AS c ON c.oid = collated AND typcollation <> 0
ORDER BY attnum;

-- name: describe
-- These columns of a query, which is not run.
SELECT to_json(ARRAY[{columns}])::text FROM (SELECT) AS one LEFT JOIN {query} AS line ON false;

-- name: describe_column
json_build_object(
    'name', {name}::text, 'type', pg_typeof({column})::oid, 'collated', pg_collation_for({column}::text)::regcollation::oid
);

-- name: under_view
-- The relations that the view $1 names.
SELECT DISTINCT nspname::text, relname::text
FROM pg_rewrite AS r
    JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass
    JOIN pg_class AS c ON c.oid = refobjid
    JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE ev_class = $1::oid;

-- name: functions
-- An aggregate always claims to be immutable, so its parts are asked as well.
SELECT
    oid, proname::text AS name, oid::regprocedure::text AS signature, provolatile = 'v' AS volatile,
    provolatile = 'i' AND NOT EXISTS (
        SELECT FROM pg_aggregate JOIN pg_proc AS part ON part.oid IN (aggtransfn, aggfinalfn)
        WHERE aggfnoid = pg_proc.oid AND part.oid >= 16384 AND part.provolatile <> 'i'
    ) AS immutable
FROM pg_proc WHERE oid = ANY ($1::oid[])
ORDER BY oid;

-- name: called_functions
-- The user's functions $1 and all that they may call. A body kept as text is searched for names.
WITH RECURSIVE called AS (
    SELECT unnest($1::oid[]) AS oid
    UNION
    SELECT callee.oid
    FROM called JOIN pg_proc AS caller USING (oid), LATERAL (
        SELECT refobjid AS oid FROM pg_depend
        WHERE classid = 'pg_proc'::regclass AND objid = caller.oid AND refclassid = 'pg_proc'::regclass
        UNION ALL
        SELECT oid FROM pg_proc
        WHERE oid >= 16384 AND provolatile = 'i' AND strpos(lower(caller.prosrc), lower(proname)) > 0
    ) AS callee
)
SELECT oid, oid::regprocedure::text AS signature, concat_ws(' ', oid, pg_proc.xmin) AS version
FROM called JOIN pg_proc USING (oid)
ORDER BY oid;

-- name: types
-- The user's types among $1 and inside them.
WITH RECURSIVE used AS (
    SELECT oid FROM unnest($1::oid[]) AS oid WHERE oid >= 16384
    UNION
    SELECT part.oid
    FROM used JOIN pg_type AS t USING (oid), LATERAL (
        VALUES (typbasetype), (typelem)
        UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid
        UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
    ) AS part (oid)
    WHERE part.oid >= 16384
)
SELECT
    oid, oid::regtype::text AS name, typrelid AS relation,
    ARRAY(SELECT xmin::text FROM pg_attribute WHERE attrelid = typrelid ORDER BY attnum) AS attributes,
    ARRAY(SELECT ARRAY[e.oid::text, enumlabel::text] FROM pg_enum AS e WHERE enumtypid = used.oid) AS labels
FROM used JOIN pg_type USING (oid)
ORDER BY oid;

-- name: triggers
-- The triggers of the model in the schema $1.
SELECT
    tgrelid AS relation, nspname::text AS schema, relname::text AS table, tgname::text AS name,
    tgparentid <> 0 AS cloned, tgenabled = 'A' AS always, concat_ws(' ', t.oid, t.xmin) AS version,
    p.oid AS function, proname::text AS function_name, prosrc AS body, pg_has_role(proowner, 'USAGE') AS owned,
    (SELECT option_value FROM pg_options_to_table(proconfig) WHERE option_name = 'TimeZone') AS pinned_zone
FROM pg_trigger AS t
    JOIN pg_proc AS p ON p.oid = tgfoid
    JOIN pg_class AS c ON c.oid = tgrelid
    JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1) AND proname ~ '^log_[0-9a-f]{12}$'
ORDER BY t.oid;
