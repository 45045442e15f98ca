-- A logged key as `baskets` shows it: one column as it is, and several as row(a, b)::text prints them.
CREATE FUNCTION _basket_text(key text[]) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN cardinality(key) = 1 THEN key[1] ELSE (
    SELECT '(' || string_agg(left(substr(ROW(part)::text, 2), -1), ',' ORDER BY position) || ')'
    FROM unnest(key) WITH ORDINALITY AS parts (part, position)
) END;
