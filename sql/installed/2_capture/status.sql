CREATE VIEW status AS
SELECT
    baskets,
    items,
    -- Under --min-support the store holds some slack below the floor, which no view shows.
    items + (SELECT sum(n)::bigint FROM unnest(itemsets) AS n) - CASE WHEN stored_floors = floors THEN 0 ELSE (
        SELECT count(*) FROM stored WHERE level = 0 AND count < min_count AND length > 1
    ) END AS itemsets,
    min_count,
    min_count::float8 / nullif(baskets, 0) AS min_support,
    -- The log keeps its empty pages, and the condition lets the planner go past them through the index.
    (SELECT count(*) FROM change WHERE changed_at > '-infinity') AS pending,
    knowledge_date,
    greatest(
        interval '0',
        statement_timestamp() - (SELECT min(changed_at) FROM change),
        -- A basket that has left the window is a change too, and came after the knowledge date.
        (
            SELECT least(overdue, statement_timestamp() - knowledge_date)
            FROM source, LATERAL (
                SELECT statement_timestamp() - (definition ->> 'window')::interval - (
                    SELECT min(oldest) FROM basket WHERE isfinite(oldest)
                )
            ) AS aged (overdue)
            WHERE overdue IS NOT NULL
        )
    ) AS lag,
    CASE
        WHEN pinned_count IS NOT NULL THEN 'min_count'
        WHEN pinned_support IS NOT NULL THEN 'min_support'
        ELSE 'auto'
    END AS floor,
    keep,
    max_length,
    (SELECT count(*) FROM basket WHERE cardinality(basket.items) = 0 AND too_large) AS left_out
FROM model, level, LATERAL (SELECT floors[cardinality(floors)]) AS highest (min_count)
WHERE level = 0;
COMMENT ON VIEW status IS 'Sizes, floor, backlog and knowledge date.';
CALL _open_to_readers('status');
