-- name: status
-- Through the views alone, so that any reader can make a report.
SELECT baskets, items, itemsets, min_count, knowledge_date FROM status;

-- name: count_itemsets
-- The itemsets that would make rules at the count $1.
SELECT count(*) FROM frequent_itemsets(min_count => $1) WHERE length > 1;

-- name: refreshes
-- The latest $1, oldest first.
SELECT * FROM (
    SELECT id, knowledge_date, added, updated, deleted, extract(epoch FROM duration)::float8 AS seconds
    FROM refreshes ORDER BY id DESC LIMIT $1
) AS latest
ORDER BY id;
