-- Through what is open to every reader, so that any of them can make a report. A report gets passed on, so whoever
-- makes it, it shows no count of 0 or 1 for several products together.

-- name: shop
SELECT baskets, items, knowledge_date, has_value, has_customer, has_time, has_group,
    _least_count() = 1 AS sees_baskets, first_day, last_day,
    ARRAY(SELECT name FROM levels WHERE level > 0 ORDER BY level) AS levels
FROM status, sales_period;

-- name: refreshes
-- The latest $1.
SELECT knowledge_date, added, updated, deleted, extract(epoch FROM duration)::float8 AS seconds
FROM refreshes ORDER BY id DESC LIMIT $1;
