-- The rules of a question's itemsets.

-- A question's rules with one item on the right, from a full store. Dropping an item from a key gives the antecedent's
-- key. `coalesce` has the count picked before the join, which would otherwise carry its whole block.
CREATE FUNCTION _stored_rules(q question) RETURNS SETOF rule_row
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH side AS NOT MATERIALIZED (
        SELECT key, items, length, coalesce(count, 0) AS count FROM _stored_at((q).floors[1], (q).model.level)
    )
    SELECT r.*
    FROM (SELECT key, count, value, unnest(items) AS item FROM _stored_for(q) WHERE length > 1) AS whole
        LEFT JOIN side AS a ON a.key = whole.key # _item_key(item, (q).model.seed)
        LEFT JOIN side AS c ON c.key = _item_key(item, (q).model.seed) AND c.length = 1,
        _as_rule(a.items, c.items, whole.count, a.count, c.count, (q).model.baskets, whole.value) AS r;
END;

-- The rules of a question's itemsets and all their subsets, with the keys of their sides.
CREATE FUNCTION _family_rules(q question, max_consequent int)
RETURNS TABLE (rule rule_row, left_key bigint, right_key bigint)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET work_mem = '16MB' AS $$
#variable_conflict use_column
DECLARE
    seed CONSTANT bigint := (q.model).seed;
    baskets CONSTANT int := q.baskets;
BEGIN
    RETURN QUERY
    WITH RECURSIVE family AS (
        SELECT * FROM _family_of(q)
    ), split (key, right_key, rest, size, count, value) AS (
        SELECT key, 0::bigint, items, 0, count, value FROM family
        WHERE max_consequent = 1 OR (
            SELECT _check_size(
                sum(alike * _choose_up_to(length, least(max_consequent, length - 1))), 5000000, 'rules',
                'Ask for max_consequent 1 (--max-consequent 1), or for a higher min_count.'
            )
            FROM (SELECT cardinality(items) AS length, count(*) AS alike FROM family GROUP BY 1) AS lengths
        ) IS NOT NULL
        UNION ALL
        -- Items move to the right in their order, so each consequent comes up once.
        SELECT key, right_key # _item_key(item, seed),
            CASE WHEN size + 1 < max_consequent THEN rest[array_position(rest, item) + 1:] END, size + 1, count, value
        FROM (SELECT *, unnest(rest) AS item FROM split WHERE rest IS NOT NULL) AS move
    )
    SELECT r, a.key, c.key
    FROM split
        JOIN family AS a ON a.key = split.key # right_key
        JOIN family AS c ON c.key = right_key AND cardinality(c.items) <= max_consequent,
        _as_rule(a.items, c.items, split.count, a.count, c.count, baskets, split.value) AS r
    WHERE size > 0;
END $$;

-- Those that are more confident than every rule with their consequent and a part of their antecedent.
-- `best` carries the highest confidence up, one length at a time.
CREATE FUNCTION _improving_rules(q question, max_consequent int) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET work_mem = '16MB' AS $$
DECLARE
    seed CONSTANT bigint := (q.model).seed;
BEGIN
    RETURN QUERY
    WITH RECURSIVE given AS (
        SELECT *, cardinality((rule).antecedent) AS length, (rule).confidence FROM _family_rules(q, max_consequent)
    ), judged (left_key, right_key, length, best, improves) AS (
        SELECT left_key, right_key, length, confidence, false FROM given WHERE length = 1
        UNION ALL (
            WITH shorter AS MATERIALIZED (SELECT * FROM judged)
            SELECT r.left_key, r.right_key, r.length, greatest(confidence, max(best)), confidence > max(best)
            FROM (
                SELECT left_key, right_key, length, confidence,
                    left_key # _item_key(unnest((rule).antecedent), seed) AS part
                FROM given WHERE length = (SELECT length + 1 FROM shorter LIMIT 1)
            ) AS r JOIN shorter ON (shorter.left_key, shorter.right_key) = (part, r.right_key)
            GROUP BY r.left_key, r.right_key, r.length, confidence
        )
    )
    SELECT (rule).* FROM given LEFT JOIN (SELECT left_key, right_key, improves FROM judged WHERE improves) AS kept
        USING (left_key, right_key)
    WHERE length = 1 OR improves;
END $$;

-- The same test for one rule of a full store. It drops one item of the antecedent, then two, and so on, and stops at
-- the first such rule that is as confident.
CREATE FUNCTION _improves(antecedent text[], consequent text[], confidence float8, seed bigint) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    left_key CONSTANT bigint := _key_of(antecedent, seed);
    right_key CONSTANT bigint := _key_of(consequent, seed);
BEGIN
    RETURN NOT EXISTS (
        WITH RECURSIVE part (key, rest) AS (
            SELECT left_key, antecedent
            UNION ALL
            SELECT key # _item_key(rest[place], seed), rest[place + 1:]
            FROM (SELECT *, generate_subscripts(rest, 1) AS place FROM part) AS step
        )
        SELECT FROM part WHERE key NOT IN (left_key, 0) AND confidence <=
            (SELECT count FROM stored WHERE key = part.key # right_key)::float8 / (SELECT count FROM stored WHERE key = part.key)
    );
END $$;

-- The question for the itemsets that hold one of several consequents.
CREATE FUNCTION _around(q question, item text, consequents text[]) RETURNS question
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF cardinality(consequents) > 1 THEN
        q.advised_length := cardinality(q.containing) + 2;
    END IF;
    q.containing := _sorted_items(q.containing || item);
    RETURN q;
END $$;

-- Each consequent has a search of its own, and together they must keep to the limits of one.
CREATE FUNCTION _check_searches(q question, consequents text[]) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    remedy CONSTANT text := 'Name fewer consequents, or ask for a higher min_count or a lower max_length.';
    one question;
    itemsets bigint := 0;
BEGIN
    IF q.max_length > cardinality(q.containing) + 2 THEN
        PERFORM _check_size(sum(cardinality(items) * (cardinality(items) - 1.0) / 2), _most_steps(), 'steps', remedy)
        FROM unnest(consequents) AS item,
            _contents_of(_tids_with(_item_ids(q.containing || item, (q.model).level), (q.model).level), (q.model).level)
        WHERE q.segment IS NULL OR tid IN (SELECT unnest(q.segment));
    END IF;
    FOR one IN SELECT around.* FROM unnest(consequents) AS item, _around(q, item, consequents) AS around LOOP
        itemsets := itemsets + (SELECT count(*) FROM _itemsets_of(one));
        PERFORM _check_size(itemsets, _most_itemsets(one), 'itemsets', remedy);
    END LOOP;
END $$;

-- One item's rules are few and quick to find, at any count.
CREATE FUNCTION _rules_towards(q question, min_confidence float8, max_consequent int, redundant boolean, consequents text[])
RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    first_item text;
    around question;
BEGIN
    IF cardinality(consequents) > 1 AND NOT _has_rows(q) THEN
        PERFORM _check_searches(q, consequents);
    END IF;
    FOREACH first_item IN ARRAY consequents LOOP
        around := _around(q, first_item, consequents);
        RETURN QUERY SELECT * FROM _rules_of(around, min_confidence, max_consequent, redundant, NULL)
        WHERE (consequent[1] = first_item AND consequent <@ consequents) IS NOT false;
    END LOOP;
END $$;

-- Under a custom plan only one branch is left, and its rows flow into the caller's query with no copy made.
CREATE FUNCTION _rules_of(q question, min_confidence float8, max_consequent int, redundant boolean, consequents text[])
RETURNS SETOF rule_row
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM _rules_towards(q, min_confidence, max_consequent, redundant, _sorted_items(consequents))
    WHERE consequents IS NOT NULL
    UNION ALL
    -- A rule is redundant beside a simpler one even if that one is not asked for.
    SELECT * FROM _improving_rules(q, max_consequent)
    WHERE consequents IS NULL AND NOT redundant
        AND confidence >= min_confidence AND ((q).containing = '{}' OR antecedent || consequent @> (q).containing)
    UNION ALL
    -- A plain comparison would make the joins inner ones, whose sizes the planner guesses far too low.
    SELECT * FROM _stored_rules(q)
    WHERE consequents IS NULL AND redundant AND _has_rows(q) AND max_consequent = 1 AND (confidence < min_confidence) IS NOT TRUE
    UNION ALL
    SELECT (rule).* FROM _family_rules(q, max_consequent)
    WHERE consequents IS NULL AND redundant AND NOT (_has_rows(q) AND max_consequent = 1)
        AND (rule).confidence >= min_confidence AND ((q).containing = '{}' OR (rule).antecedent || (rule).consequent @> (q).containing);
END;
