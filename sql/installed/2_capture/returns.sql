-- The items whose quantities in a basket add up to zero or less, with their amounts there, in millionths.
CREATE VIEW returned_lines AS
SELECT tid, code, amount, sold_at, group_name
FROM basket, unnest(returned_items, returned_amounts) AS line (code, amount)
WHERE returned_items IS NOT NULL;

-- False from an upgrade of a model that did not keep them, until a refresh has compared the source.
CREATE FUNCTION _knows_returns() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
RETURN NOT EXISTS (SELECT FROM source, model WHERE lacks_returns_at = knowledge_date);
CALL _open_to_readers('_knows_returns');
