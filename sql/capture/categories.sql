-- name: trigger_body
#variable_conflict use_variable
DECLARE
    old_row text[];
    new_row text[];
BEGIN
    -- Only reading is guarded: a write in here would cost each row a subtransaction ID.
    BEGIN
        IF TG_OP = 'UPDATE' AND {unchanged} THEN
            RETURN NULL;
        ELSIF TG_OP <> 'TRUNCATE' AND {has_votes} THEN
            old_row := {old_row};
            new_row := {new_row};
            IF num_nonnulls(old_row, new_row) = 0 THEN
                RETURN NULL;
            END IF;
        END IF;
    EXCEPTION WHEN OTHERS THEN
        -- A column was renamed, dropped or retyped.
        old_row := NULL;
    END;

    -- One request to read the whole table does for a transaction.
    IF num_nonnulls(old_row, new_row) = 0 THEN
        IF current_setting({asked}, true) = 'on' THEN
            RETURN NULL;
        END IF;
        PERFORM set_config({asked}, 'on', true);
    END IF;

    {write};
    RETURN NULL;
END;

-- name: write
-- The user's row before and after, as its code and its names. An entry with neither asks for the whole table to be
-- read. They follow the action's first word, since adding columns to the log would hold up sales during an upgrade.
INSERT INTO {log} (changed_at, action) VALUES (clock_timestamp(), 'category ' || ARRAY[old_row::text, new_row::text]::text);

-- name: logged_value
-- A cast could run a function of the table's owner with the model owner's rights. `concat` cannot.
CASE WHEN num_nulls({0}) = 0 THEN concat({0}) COLLATE "C" END;

-- name: logged
SELECT count(*) AS entries, coalesce(bool_or(action = 'category {NULL,NULL}'), false) AS whole
FROM change WHERE changed_at > '-infinity' AND action LIKE 'category %';

-- name: uncounted
-- Grouped as bytes first, which is much cheaper than in the columns' collations.
SELECT {code} AS code, ARRAY[{names}] AS names, votes
FROM (
    SELECT ARRAY[{texts}] AS entry, count(*) AS votes FROM {table} AS line
    WHERE {code_column} IS DISTINCT FROM NULL GROUP BY {texts}
) AS counted
UNION ALL SELECT code, names, -votes FROM category_vote;

-- name: in_log
SELECT {code} AS code, ARRAY[{names}] AS names, votes
FROM (
    SELECT substring(action FROM '^category (.*)')::text[] AS sides FROM change
    WHERE changed_at > '-infinity' AND action LIKE 'category %'
) AS logged, LATERAL (VALUES (sides[1]::text[], -1), (sides[2]::text[], 1)) AS side (entry, votes)
WHERE entry IS NOT NULL;

-- name: count_votes
-- Add the votes $1, and give their codes.
WITH net AS (SELECT * FROM json_to_recordset($1::text::json) AS net (code text, names text[], votes bigint)),
earlier AS (
    DELETE FROM category_vote WHERE code IN (SELECT code FROM net) RETURNING code, names, votes
),
summed AS (
    INSERT INTO category_vote (code, names, votes)
    SELECT code, names, sum(votes) FROM (TABLE net UNION ALL TABLE earlier) AS each
    GROUP BY code, names HAVING sum(votes) <> 0
)
SELECT array_agg(DISTINCT code COLLATE "C")::text FROM net;

-- name: outvoted
-- Those of the codes whose row in `category` is not the best of the user's rows: of the fullest, the one with the most
-- votes. It is taken whole, since levels from different rows could make a path that does not exist.
SELECT code, won.names, copy.code IS NOT NULL AS listed
FROM ({codes}) AS product
    LEFT JOIN category AS copy USING (code)
    LEFT JOIN LATERAL (
        SELECT names FROM category_vote AS vote
        WHERE vote.code = product.code AND array_remove(names, NULL) <> '{{}}'
        ORDER BY cardinality(array_remove(names, NULL)) DESC, votes DESC, names COLLATE "C" LIMIT 1
    ) AS won ON true
WHERE won.names IS DISTINCT FROM copy.names;

-- name: in_several
-- How many items have rows that disagree, and the first of them.
SELECT count(*) AS items, min(code COLLATE "C") AS first
FROM (SELECT code FROM category_vote WHERE array_remove(names, NULL) <> '{}' GROUP BY code HAVING count(*) > 1) AS several;

-- name: move
WITH outvoted AS MATERIALIZED ({}),
added AS (INSERT INTO category (code, names) SELECT code, names FROM outvoted WHERE NOT listed)
UPDATE category SET names = outvoted.names, moved = true FROM outvoted WHERE category.code = outvoted.code AND listed;

-- name: differences
SELECT format('The categories of %L differ from those in %s.', code, {table}::text)
FROM (SELECT DISTINCT code FROM ({}) AS wrong) AS wrong ORDER BY code COLLATE "C" LIMIT {limit};
