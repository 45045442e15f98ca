CREATE OR REPLACE VIEW product_itemset AS
SELECT key, count, tier, extension_count, items, '{}'::int[] AS flips FROM stored WHERE level = 0;
CREATE OR REPLACE VIEW product_tids AS SELECT key, tids FROM stored_tids WHERE level = 0;
CREATE OR REPLACE VIEW product_basket AS
SELECT tid, basket, key_parts, ARRAY(
    SELECT code FROM unnest(items) AS number, item WHERE level = 0 AND id = number ORDER BY code COLLATE "C"
) AS items
FROM basket;

-- So many bits, of which those at the places given, counted from 1, are set. `set_bit` copies, so it gets pieces.
CREATE OR REPLACE FUNCTION bitmap(places int[], size int) RETURNS varbit
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    pieces varbit[] := array_fill(0::bit(8192), ARRAY[size / 8192 + 1], '{0}');
    piece varbit;
    whole varbit := '';
    place int;
BEGIN
    FOREACH place IN ARRAY places LOOP
        pieces[(place - 1) / 8192] := set_bit(pieces[(place - 1) / 8192], (place - 1) % 8192, 1);
    END LOOP;
    FOREACH piece IN ARRAY pieces LOOP
        whole := whole || piece;
    END LOOP;
    RETURN substring(whole FOR size);
END $$;
