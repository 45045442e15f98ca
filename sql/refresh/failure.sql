-- name: opening
-- Several workers may fail at once.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;

-- name: record
UPDATE failure SET problem = $1, knowledge_date = model.knowledge_date, stamp = model.stamp FROM model;
