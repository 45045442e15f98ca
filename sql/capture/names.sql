-- name: function
-- The table is named only inside this text, so no migration of the shop's depends on it.
CREATE OR REPLACE FUNCTION names(items text[]) RETURNS text[]
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan
AS {body};

-- name: body
#variable_conflict use_column
<<given>>
DECLARE
    codes text[] := items;
    known jsonb;
BEGIN
    BEGIN
        -- Found in the column's type, for its index. Matched as text, since 007 is not 7.
        {by_type};
    EXCEPTION WHEN data_exception OR undefined_function OR undefined_object THEN
        -- An item does not fit the column's type, or that type has changed.
        {by_text};
    END;
    RETURN ARRAY(SELECT coalesce(known ->> code, code) FROM unnest(codes) AS code);
EXCEPTION
    WHEN insufficient_privilege THEN
        RAISE;
    WHEN syntax_error_or_access_rule_violation OR invalid_schema_name THEN
        -- A migration has taken away something that the names need.
        RETURN items;
END;

-- name: look_up
-- Of several names for one code the last in this order stays, which is the most common.
SELECT jsonb_object_agg(named.code, named.name ORDER BY named.uses, named.name DESC) INTO given.known
FROM (
    SELECT item.{code}::text COLLATE "C" AS code, item.{name}::text COLLATE "C" AS name, count(*) AS uses
    FROM {table} AS item
    WHERE item.{code}{cast} {equals} ANY (given.codes::{type}[]) AND item.{name} IS NOT NULL
    GROUP BY 1, 2
) AS named;
