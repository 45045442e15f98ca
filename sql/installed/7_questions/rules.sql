-- The rules of the whole model, and of a segment.

CREATE FUNCTION rules(
    min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    consequent text[] DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL,
    groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL
) RETURNS SETOF rule_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT * FROM _rules_of(
        _question(level, min_support, min_count, max_length, containing, _segment('rules', NULL, groups, since, until)),
        min_confidence, max_consequent, redundant, consequent
    );
END;
COMMENT ON FUNCTION rules IS 'The rules that reach the thresholds.';

-- Each side is a stored row, so that a condition on it finds that row, and from it the rules, through the inverted
-- index. A subquery would keep a scan of all rules from running in parallel, so there is none.
CREATE VIEW rules AS
SELECT r.*
FROM model CROSS JOIN level JOIN stored AS s USING (level) CROSS JOIN unnest(s.items) AS item
    LEFT JOIN itemset AS a ON a.key = s.key # _item_key(item, seed) AND s.items @> a.items
    LEFT JOIN tally AS left_block ON left_block.block = a.block
    LEFT JOIN itemset AS c ON c.key = _item_key(item, seed) AND s.items @> c.items AND c.length = 1
    LEFT JOIN tally AS right_block ON right_block.block = c.block,
    _as_rule(a.items, c.items, s.count, left_block.counts[a.slot], right_block.counts[c.slot], baskets, s.value) AS r
WHERE _in_place() AND s.level = 0 AND s.length > 1 AND s.count >= _floor_at(floors, s.length)
UNION ALL
SELECT * FROM rules() WHERE NOT _in_place();
COMMENT ON VIEW rules IS 'The rules of each length, down to its floor, with one item in the consequent.';
CALL _open_to_readers('rules');

CREATE FUNCTION rules_in(
    baskets text[], min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    consequent text[] DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL
) RETURNS SETOF rule_row
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT * FROM _rules_of(
        _question(level, min_support, min_count, max_length, containing, _tids_of(baskets)),
        min_confidence, max_consequent, redundant, consequent
    );
END;
COMMENT ON FUNCTION rules_in IS 'The rules within the baskets that have these keys.';
