CREATE VIEW refreshes AS
SELECT id, knowledge_date, added, updated, deleted, duration, reason
FROM history;
COMMENT ON VIEW refreshes IS 'Recent refreshes, with baskets by their net change.';
CALL _open_to_readers('refreshes');
