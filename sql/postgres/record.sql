-- name: present
SELECT objid AS oid, identity
FROM pg_depend, pg_identify_object(classid, objid, 0)
WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n'
    AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = $1);

-- name: inventory
-- All that is in the schema $1, with what the record says of it. For an object that is not recorded yet, `level`
-- is the default: a view or a SECURITY DEFINER function lends its owner's rights, so it counts as showing single
-- baskets. Any other function can read only what its caller could.
SELECT
    classid AS catalog,
    objid AS oid,
    object.*,
    identity,
    entry.name IS NOT NULL AS recorded,
    coalesce(scripted, false) AS scripted,
    saved_as,
    current.comment,
    current.comment IS DISTINCT FROM entry.comment AS recommented,
    CASE
        WHEN entry.name IS NOT NULL THEN entry.level
        WHEN prorettype = 'trigger'::regtype OR prokind = 'p' OR t.oid IS NOT NULL THEN NULL
        WHEN relkind = 'v' OR prosecdef THEN 2
        WHEN p.oid IS NOT NULL OR relname IN ('incdb_version', 'incdb_object') THEN 1
        WHEN relkind = 'r' THEN 3
    END AS level,
    -- Types and sequences keep the rights that they were created with.
    CASE WHEN p.oid IS NOT NULL THEN 'ROUTINE ' WHEN relkind IN ('r', 'v') THEN 'TABLE ' END || identity AS target,
    CASE
        WHEN p.oid IS NOT NULL THEN 'EXECUTE'
        WHEN relkind = 'v' OR saved_as IS NOT NULL OR relname IN ('incdb_version', 'incdb_object') THEN 'SELECT'
        -- The definition holds SQL that the owner runs, so no one else may write it.
        WHEN relname = 'source' THEN 'SELECT, UPDATE (fingerprint)'
        ELSE 'SELECT, INSERT, UPDATE, DELETE'
    END AS privileges,
    p.oid IS NOT NULL AND proacl IS NULL AS open_by_default,
    prokind = 'f' AND NOT prosecdef AS lends_nothing,
    ARRAY(
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM aclexplode(coalesce(relacl, proacl, acldefault('f', proowner)))
        WHERE grantee <> coalesce(relowner, proowner)
    ) AS grantees
FROM pg_depend
    CROSS JOIN pg_identify_object(classid, objid, 0) AS found
    LEFT JOIN pg_class AS c ON classid = 'pg_class'::regclass AND c.oid = objid
    LEFT JOIN pg_proc AS p ON classid = 'pg_proc'::regclass AND p.oid = objid
    LEFT JOIN pg_type AS t ON classid = 'pg_type'::regclass AND t.oid = objid
    CROSS JOIN LATERAL (
        SELECT found.type, coalesce(
            relname::text COLLATE "default", typname, proname || '(' || oidvectortypes(proargtypes) || ')', identity
        )
    ) AS object (kind, name)
    LEFT JOIN incdb_object AS entry ON (entry.kind, entry.name) = (object.kind, object.name)
    LEFT JOIN LATERAL (
        SELECT description FROM pg_description WHERE (classoid, objoid, objsubid) = (classid, objid, 0)
    ) AS current (comment) ON true
WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n'
    AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = $1)
ORDER BY objid;

-- name: keep_only
-- Of the scripted objects if $3, or else of the others, forget all but those of the kinds $1 and the names $2.
DELETE FROM incdb_object
WHERE scripted = $3 AND kind <> 'schema' AND (kind, name) NOT IN (SELECT * FROM unnest($1::text[], $2::text[]));

-- name: add
-- `open_to_readers` may have made the row already.
INSERT INTO incdb_object (kind, name, level, comment, scripted)
SELECT *, $5::boolean FROM unnest($1::text[], $2::text[], $3::smallint[], $4::text[])
ON CONFLICT (kind, name) DO UPDATE SET comment = excluded.comment;
