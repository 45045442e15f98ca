-- Without --names, every item keeps its code. With it, `attach` puts the body in `sql/capture/names.sql` here.
CREATE FUNCTION names(items text[]) RETURNS text[]
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS 'BEGIN RETURN items; END';
COMMENT ON FUNCTION names(text[]) IS 'The names of the items, in the same order.';
CALL _open_to_readers('names');
