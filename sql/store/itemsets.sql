-- name: hashes
SELECT string_agg(int8send(hashtextextended(item COLLATE "C", $2)), '' ORDER BY place)
FROM unnest($1::text[]) WITH ORDINALITY AS given (item, place);

-- name: delete
DELETE FROM itemset WHERE key = ANY ($1::int8[]);

-- name: prune
-- Raise the floors of the level $1 to $2, and return the itemsets and cells that each class of lengths lost.
WITH deleted AS (
    DELETE FROM itemset USING tally
    WHERE tally.level = $1 AND itemset.block = tally.block AND length > 1 AND counts[slot] < _floor_at($2::int[], length)
    RETURNING itemset.block, slot, length, counts[slot] AS count
), emptied AS (
    UPDATE tally SET counts = _assigned(counts, slots, zeros), room = room - tids
    FROM (SELECT block, array_agg(slot) AS slots, array_agg(0) AS zeros, sum(count) AS tids FROM deleted GROUP BY 1) AS lost
    WHERE tally.block = lost.block
)
SELECT least(length - 2, 5) AS length_class, count(*) AS itemsets, sum(count + length)::int8 AS cells
FROM deleted GROUP BY 1;

-- name: clear
-- Of the level $1.
WITH itemsets AS (DELETE FROM itemset WHERE level = $1),
arrays AS (DELETE FROM tid_array WHERE level = $1),
blocks AS (DELETE FROM tally WHERE level = $1 RETURNING block)
DELETE FROM tid_journal WHERE block = ANY (ARRAY(SELECT block FROM blocks));
