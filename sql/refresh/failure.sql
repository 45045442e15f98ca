-- name: opening
-- Several workers may fail at once.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;

-- name: record
UPDATE failure SET problem = $1, knowledge_date = model.knowledge_date, stamp = model.stamp FROM model;

-- name: last
SELECT problem FROM failure JOIN model USING (stamp)
WHERE failure.knowledge_date IS NOT DISTINCT FROM model.knowledge_date;
