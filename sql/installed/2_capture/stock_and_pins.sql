-- --sellable and --pins. Both are read when asked, and named only in the definition, so nothing depends on the shop's
-- tables. The two functions lend the owner's rights, so that a worker's `status` can try them.

-- Those of the candidates that may be offered, each once, or with NULL all that may. A NULL channel is any.
CREATE FUNCTION _sellable(candidates text[], channel text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 100 SET search_path FROM CURRENT AS $$
DECLARE
    given jsonb := (SELECT nullif(definition -> 'sellable', 'null') FROM source);
BEGIN
    IF channel IS NOT NULL AND given #> '{1,1}' IS NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE =
            'This model knows no channels. Name their column with `incdb set --sellable ''SOURCE(ITEM_COL,CHANNEL_COL)''`.';
    ELSIF given IS NOT NULL THEN
        RETURN QUERY SELECT unnest(_look_up('--sellable', given, candidates, format(
            'SELECT DISTINCT item FROM line WHERE %s', coalesce('other = ' || quote_literal(channel), 'true')
        )));
    ELSIF candidates IS NULL THEN
        RETURN QUERY SELECT code FROM item WHERE level = 0;
    ELSE
        RETURN QUERY SELECT code FROM item WHERE level = 0 AND code = ANY (candidates);
    END IF;
END $$;

-- What is pinned to the item's page, each once, ranked from 1. A rank that is text sorts as a number if it is one.
CREATE FUNCTION _pins(item text) RETURNS TABLE (other text, rank int)
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER ROWS 5 SET search_path FROM CURRENT AS $$
DECLARE
    given jsonb := (SELECT nullif(definition -> 'pins', 'null') FROM source);
BEGIN
    IF given IS NOT NULL THEN
        RETURN QUERY SELECT code, place::int FROM unnest(_look_up('--pins', given, ARRAY[item], $query$
            SELECT other FROM (
                SELECT other, row_number() OVER (ORDER BY CASE
                    WHEN pg_typeof(rank) IN ('text'::regtype, 'varchar') AND rank::text ~ '^-?[0-9]+([.][0-9]+)?$'
                    THEN rank::text::numeric
                END, rank, other) AS place
                FROM line WHERE other IS NOT NULL
            ) AS placed
            GROUP BY other ORDER BY min(place)
        $query$)) WITH ORDINALITY AS pinned (code, place);
    END IF;
END $$;

-- Runs a query on `line (item, other, rank)`: the columns that an option was `given`, in the rows of these items, or
-- with NULL of all.
CREATE FUNCTION _look_up(option text, given jsonb, items text[], query text) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    relation text := coalesce('(' || (given #>> '{0,resolved}') || ')', _qualified(given -> 0));
    item text := format('shop.%I', given #>> '{1,0}');
    lines text := format(
        'WITH line AS (SELECT %s::text COLLATE "C" AS item, %s::text COLLATE "C" AS other, %s AS rank FROM %s AS shop WHERE ',
        item, coalesce(quote_ident(given #>> '{1,1}'), 'NULL'), coalesce(quote_ident(given #>> '{1,2}'), 'NULL'), relation
    );
    -- Matched as text, since 007 is not 7.
    by_text text := item || coalesce('::text COLLATE "C" = ANY (' || quote_literal(items) || ')', ' IS NOT NULL');
    equals_in regnamespace;
    result text[];
BEGIN
    IF items IS NOT NULL THEN
        -- Found in the column's type, for its index. A bare `=` would miss the operator of a type such as citext.
        BEGIN
            EXECUTE format(
                'SELECT typnamespace FROM pg_type WHERE oid = pg_typeof(CASE WHEN false THEN (SELECT %s FROM %s AS shop) END)',
                item, relation
            ) INTO equals_in;
            EXECUTE format(
                '%s %s OPERATOR(%s.=) ANY (%L) AND %s) SELECT ARRAY(%s)', lines, item, equals_in, items, by_text, query
            ) INTO result;
            RETURN result;
        EXCEPTION WHEN data_exception OR undefined_function THEN
            -- An item does not fit that type.
        END;
    END IF;
    EXECUTE format('%s %s) SELECT ARRAY(%s)', lines, by_text, query) INTO result;
    RETURN result;
EXCEPTION
    WHEN lock_not_available OR transaction_rollback THEN
        RAISE;
    WHEN OTHERS THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format(
            '%s of %s cannot be read: %s. Put that right, or run `incdb set %2$s`.',
            coalesce('The table ' || _qualified(given -> 0), 'The query'), option, SQLERRM
        );
END $$;
