-- A table or view of the definition, as SQL names it. NULL for a query.
CREATE FUNCTION _qualified(relation jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN quote_ident(relation ->> 0) || '.' || quote_ident(relation ->> 1);
