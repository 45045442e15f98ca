-- name: objects
-- The tables, views and functions in the schema $1, each with the lowest level that may use it:
-- 1 reader, 2 baskets, 3 worker, NULL the owner alone.
-- A view or a SECURITY DEFINER function lends its owner's rights, so it counts as showing single baskets
-- unless its comment says otherwise. Any other function can read only what its caller could.
WITH object AS (
    SELECT 'pg_class'::regclass AS catalog, oid, relnamespace AS schema, relowner AS owner, 'TABLE' AS kind,
        coalesce(relacl, acldefault('r', relowner)) AS acl, relacl IS NULL AS untouched,
        CASE
            WHEN is_view THEN 2
            WHEN relname = 'incdb_version' THEN 1
            ELSE 3
        END AS level,
        CASE
            WHEN is_view OR relname = 'incdb_version' THEN 'SELECT'
            -- The definition holds SQL that the owner runs, so no one else may write it.
            WHEN relname = 'source' THEN 'SELECT, UPDATE (fingerprint)'
            ELSE 'SELECT, INSERT, UPDATE, DELETE'
        END AS privileges
    FROM pg_class, LATERAL (
        SELECT relkind <> 'r' OR obj_description(oid, 'pg_class') LIKE 'A saved view%'
    ) AS or_snapshot (is_view)
    WHERE relkind IN ('r', 'v', 'm')
    UNION ALL
    SELECT 'pg_proc'::regclass, oid, pronamespace, proowner, 'ROUTINE',
        coalesce(proacl, acldefault('f', proowner)), proacl IS NULL,
        CASE WHEN prorettype = 'trigger'::regtype THEN NULL WHEN prosecdef THEN 2 ELSE 1 END,
        'EXECUTE'
    FROM pg_proc
)
SELECT
    oid,
    kind || ' ' || (pg_identify_object(catalog, oid, 0)).identity AS name,
    CASE
        WHEN level = 2 AND obj_description(oid, catalog::text) LIKE '%Open to every reader.' THEN 1
        ELSE level
    END AS level,
    privileges,
    untouched,
    ARRAY(
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM aclexplode(acl) WHERE grantee <> owner
    ) AS grantees
FROM object
WHERE schema = (SELECT oid FROM pg_namespace WHERE nspname = $1)
    AND owner = (SELECT relowner FROM pg_class WHERE relnamespace = schema AND relname = 'incdb_version');

-- name: schema_grantees
-- The roles to which default privileges opened the schema $1.
SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
FROM pg_namespace, aclexplode(nspacl)
WHERE nspname = $1 AND grantee <> nspowner;

-- name: levels
-- Each role's level, read from its grants so that it follows a dump, a rename or a REVOKE.
SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role, max(level) AS level
FROM (VALUES (1, 'incdb_version', 'SELECT'), (2, 'changes', 'SELECT'), (3, 'turn', 'UPDATE'))
        AS mark (level, name, privilege)
    JOIN pg_class ON relname = name AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1)
    JOIN aclexplode(relacl) ON privilege_type = privilege AND grantee <> relowner
GROUP BY grantee
HAVING min(level) = 1;

-- name: owner
SELECT pg_get_userbyid(relowner) AS name, pg_has_role(relowner, 'MEMBER') AS is_us
FROM pg_class
WHERE relname = 'incdb_version' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1);

-- name: exists
SELECT FROM pg_roles WHERE rolname = $1;

-- name: missing
-- What the role $1 lacks to read the relations $3 in the schemas $2, and whether this role can give it.
SELECT DISTINCT format('GRANT %s TO %I', privilege, $1::text) AS command, grantable
FROM unnest($2::text[], $3::text[]) AS wanted (schema, name)
    JOIN pg_namespace AS n ON nspname = schema
    LEFT JOIN pg_class AS c ON relnamespace = n.oid AND relname = name,
    LATERAL (VALUES
        (
            format('USAGE ON SCHEMA %I', schema), has_schema_privilege($1::text, n.oid, 'USAGE'),
            has_schema_privilege(n.oid, 'USAGE WITH GRANT OPTION')
        ),
        (
            format('SELECT ON %I.%s', schema, quote_ident(name)), has_table_privilege($1::text, c.oid, 'SELECT'),
            has_table_privilege(c.oid, 'SELECT WITH GRANT OPTION')
        )
    ) AS needed (privilege, held, grantable)
WHERE NOT held
ORDER BY command;
