-- An entry with no basket is a change of categories, or else asks for the whole source to be compared.
CREATE VIEW changes AS
SELECT _basket_text(key) AS basket, split_part(action, ' ', 1) AS action, changed_at
FROM change
WHERE changed_at > '-infinity';
COMMENT ON VIEW changes IS 'The log entries not yet folded in.';
