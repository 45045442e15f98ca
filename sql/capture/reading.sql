-- name: values
{items} AS items, fresh.amounts, {digest} AS digest, coalesce(fresh.basket, '') AS basket, {key_parts} AS key_parts, {details};

-- name: stale
stored.tid IS NOT NULL
AND (stored.digest, stored.basket, {stored_details})
    IS DISTINCT FROM ({digest}, fresh.basket, {details}) AS stale;

-- name: first
SELECT NULL::int AS tid, false AS stale, {values} FROM ({fresh}) AS fresh ORDER BY {order};

-- name: whole
SELECT stored.tid, {stale}, {values}
FROM ({fresh}) AS fresh LEFT JOIN {stored} AS stored ON stored.basket = fresh.basket COLLATE "C"
ORDER BY {order};

-- name: each_once
-- Format 0001 could store a basket twice when ICU changed its key's digest. The copy that is not matched is deleted.
(SELECT DISTINCT ON (basket COLLATE "C") * FROM basket ORDER BY basket COLLATE "C", tid);

-- name: probed
-- An aggregate and a LIMIT keep the planner from turning these look-ups into joins over whole tables.
SELECT stored.tid, {stale}, {values}
FROM ({changed}) AS changed
    CROSS JOIN LATERAL ({fresh}) AS fresh
    LEFT JOIN LATERAL (SELECT * FROM basket AS stored WHERE {is_stored} LIMIT 1) AS stored ON true
WHERE {items} IS NOT NULL OR stored.tid IS NOT NULL
ORDER BY {order};

-- name: scanned
SELECT stored.tid, {stale}, {values}
FROM ({changed}) AS changed
    LEFT JOIN basket AS stored ON {is_stored}
    LEFT JOIN ({fresh}) AS fresh ON {same_key}
WHERE {items} IS NOT NULL OR stored.tid IS NOT NULL
ORDER BY {order};

-- name: find_bad_row
-- Evaluates the user's expressions on one row at a time. The variables outlive the error.
#variable_conflict use_column
DECLARE
    "incdb row" record;
    "incdb basket" text;
BEGIN
    FOR "incdb row" IN SELECT {key} AS "incdb key", {columns} FROM {source} AS line WHERE {wanted} LOOP
        "incdb basket" := "incdb row"."incdb key";
        PERFORM * FROM {one_line};
        "incdb basket" := NULL;
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    PERFORM set_config('incdb.bad_row', ARRAY["incdb basket", SQLERRM || '.']::text, true) WHERE "incdb basket" IS NOT NULL;
END;
