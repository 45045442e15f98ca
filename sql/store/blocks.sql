-- name: update
-- Change the blocks $1. Each has the slice from $5 to $6 of the slots $7, their counts $8 and $9, and the gains $10 of
-- their amounts; and it has $12 bytes from $11 of the flips $13. Those use up $3 of its room. With $4, they move to the
-- journal with those that the row has. Returns how many blocks it found, and which of them are due. A block that runs
-- out of room does not take its flips.
WITH given AS MATERIALIZED (
    SELECT *, substr($13::bytea, first_byte, bytes) AS new_flips
    FROM (
        SELECT unnest($1::int8[]) AS block, unnest($2::int[]) AS highest, unnest($3::int8[]) AS spent,
            unnest($4::bool[]) AS moving, unnest($5::int[]) AS first, unnest($6::int[]) AS last,
            unnest($11::int[]) AS first_byte, unnest($12::int[]) AS bytes
    ) AS each
), journal AS (
    INSERT INTO tid_journal (block, flips)
    SELECT block, new_flips || flips FROM given JOIN tally USING (block) WHERE moving AND spent <= room
), updated AS (
    UPDATE tally SET
        highest = greatest(tally.highest, given.highest),
        counts = _assigned(counts, ($7::int[])[first:last], ($8::int[])[first:last]),
        extension_counts = _assigned(extension_counts, ($7::int[])[first:last], ($9::int[])[first:last]),
        amounts = _increased(amounts, ($7::int[])[first:last], ($10::int8[])[first:last]),
        room = room - spent,
        flips = CASE WHEN spent > room THEN flips WHEN moving THEN '' ELSE new_flips || flips END
    FROM given
    WHERE tally.block = given.block
    RETURNING tally.block, room < 0 OR 0 = ALL (counts) AS due
)
SELECT count(*) AS found, coalesce(array_agg(block) FILTER (WHERE due), '{}') AS due FROM updated;

-- name: due
-- In the level $1.
SELECT block FROM tally WHERE level = $1 AND (room < 0 OR 0 = ALL (counts));

-- name: read
SELECT * FROM stored_blocks WHERE block = ANY ($1::int8[]) ORDER BY block;

-- name: reset
-- Delete the TIDs of the blocks $1. Of those, the blocks $2 stay, with the room $3.
WITH arrays AS (DELETE FROM tid_array WHERE block = ANY ($1::int8[])),
journal AS (DELETE FROM tid_journal WHERE block = ANY ($1::int8[])),
empty AS (DELETE FROM tally WHERE block = ANY ($1::int8[]) AND block <> ALL ($2::int8[]))
UPDATE tally SET flips = '', room = given.room
FROM (SELECT unnest($2::int8[]) AS block, unnest($3::int8[]) AS room) AS given WHERE tally.block = given.block;
