-- name: read
-- Of the relation named $1, or of the routine if $2. The owner's own rights need no grant.
WITH object AS (
    SELECT 'pg_class'::regclass AS catalog, oid, relowner AS owner, relacl AS acl FROM pg_class
    WHERE oid = CASE WHEN NOT $2 THEN to_regclass($1) END
    UNION ALL
    SELECT 'pg_proc'::regclass, oid, proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
    WHERE oid = CASE WHEN $2 THEN to_regprocedure($1) END
), part AS (
    SELECT 0 AS number, NULL::text AS name, acl FROM object
    UNION ALL
    SELECT attnum, attname, attacl FROM object JOIN pg_attribute ON attrelid = oid
    WHERE NOT $2 AND attnum > 0 AND NOT attisdropped
)
SELECT
    (
        SELECT json_agg(json_build_object(
            'privilege', privilege_type, 'column', name, 'grantable', is_grantable,
            'role', CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        ))
        FROM part, aclexplode(part.acl) WHERE grantee <> owner
    ) AS grants,
    (
        SELECT json_agg(json_build_object('column', name, 'text', description))
        FROM part JOIN pg_description ON (classoid, objoid, objsubid) = (catalog, object.oid, number)
    ) AS comments,
    ARRAY(SELECT name FROM part WHERE number > 0) AS columns
FROM object;
