-- name: schema_grantees
-- The roles to which default privileges opened the schema $1.
SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
FROM pg_namespace, aclexplode(nspacl)
WHERE nspname = $1 AND grantee <> nspowner;

-- name: levels
-- Each role's level, read from its grants so that it follows a dump, a rename or a REVOKE. One privilege marks each
-- level. The marks above a reader's count only together with that one, since they may have been granted by hand.
WITH marked AS (
    SELECT level, grantee
    FROM (VALUES
        (0, 'incdb_version', 'installed_in', 'SELECT'),
        (1, 'incdb_version', NULL, 'SELECT'),
        (2, 'changes', NULL, 'SELECT'),
        (3, 'turn', NULL, 'UPDATE')
    ) AS mark (level, relation, column_name, privilege)
        JOIN pg_class AS c ON relname = relation AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1)
        LEFT JOIN pg_attribute ON attrelid = c.oid AND attname = column_name
        JOIN aclexplode(CASE WHEN column_name IS NULL THEN relacl ELSE attacl END)
            ON privilege_type = privilege AND grantee <> relowner
)
SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role,
    CASE WHEN bool_or(level = 1) THEN max(level) ELSE 0 END AS level
FROM marked
GROUP BY grantee
HAVING min(level) <= 1;

-- name: owner
-- From version 16, a member of a role may have its rights, or may become it, or neither.
SELECT pg_get_userbyid(relowner) AS name, pg_has_role(relowner, 'USAGE') AND pg_has_role(
    relowner, CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'SET' ELSE 'MEMBER' END
) AS is_us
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
