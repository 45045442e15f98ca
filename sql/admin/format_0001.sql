-- name: record
-- Format 0001 kept no record. This is what it installed, and what its names and comments tell of the rest.
INSERT INTO incdb_object (kind, name, level, comment, scripted)
SELECT kind, replace(name, 'float8', 'double precision'), level, comment, true
FROM (VALUES
    ('view', 'baskets', 2, 'Every basket that counts, with its TID.'),
    ('view', 'changes', 2, 'The log entries not yet folded in.'),
    ('view', 'closed_itemsets', 1, 'The closed itemsets at the floor. Open to every reader.'),
    ('view', 'complete_itemsets', 2, 'Every stored itemset with its TID array, rare single items included.'),
    ('view', 'counted', 2, NULL),
    ('view', 'frequent_itemsets', 1, 'The itemsets at the floor. Open to every reader.'),
    ('view', 'itemset_row', 2, NULL),
    ('view', 'maximal_itemsets', 1, 'The maximal itemsets at the floor. Open to every reader.'),
    ('view', 'refreshes', 1, 'Recent refreshes, with baskets by their net change. Open to every reader.'),
    ('view', 'rule_row', 2, NULL),
    ('view', 'rules', 1, 'The rules at the floor, with one item in the consequent. Open to every reader.'),
    ('view', 'settings', 1, 'Internal. Open to every reader.'),
    ('view', 'status', 1, 'Sizes, floor, backlog and knowledge date. Open to every reader.'),
    ('view', 'stored_rules', 2, NULL),
    ('function', 'absence_threshold(float8)', 1, NULL),
    ('function', 'as_itemset(text[], integer, integer)', 1, NULL),
    ('function', 'as_rule(text[], text[], integer, integer, integer, bigint)', 1, NULL),
    ('function', 'basket_text(text[])', 1, NULL),
    ('function', 'baskets_with(text[])', 2, 'The keys of the baskets that hold all these items.'),
    ('function', 'best_rules(bigint)', 1, 'A short list of rules worth acting on, best first. Open to every reader.'),
    ('function', 'bitmap(integer[], integer)', 1, NULL),
    ('function', 'built_of(bigint[], integer)', 1, NULL),
    ('function', 'catalog_stamp(text, oid[], oid[], oid[])', 1, NULL),
    ('function', 'certainty(float8, float8, float8, float8)', 1, NULL),
    ('function', 'check_at_least(text, bigint, integer)', 1, NULL),
    ('function', 'check_fraction(text, float8, text)', 1, NULL),
    ('function', 'check_size(float8, float8, text, text)', 1, NULL),
    ('function', 'chi_squared(float8, float8, float8, float8)', 1, NULL),
    ('function', 'choose(integer, integer)', 1, NULL),
    ('function', 'chosen_rules(counted[], integer, float8, text[], integer, boolean)', 1, NULL),
    ('function', 'closed_itemsets(float8, bigint)', 1, 'The frequent itemsets that no superset equals in count. Open to every reader.'),
    ('function', 'combinations(text[], integer)', 1, NULL),
    ('function', 'compare_rules(text[], text[], float8, float8, bigint)', 2, 'The rules that hold in either of two segments, and how they differ.'),
    ('function', 'cosine(float8, float8, float8, float8)', 1, NULL),
    ('function', 'count_of(text[])', 1, 'The baskets that hold all these items, even below the floor. Open to every reader.'),
    ('function', 'count_within(bigint, integer[], bit varying)', 1, NULL),
    ('function', 'crossed(counted[], text[])', 1, NULL),
    ('function', 'expanded(counted[], integer)', 1, NULL),
    ('function', 'extends(text[], integer[], integer)', 1, NULL),
    ('function', 'fisher_p(float8, float8, float8, float8)', 1, NULL),
    ('function', 'flipped(integer[], integer[])', 1, NULL),
    ('function', 'frequent_itemsets(float8, bigint, integer)', 1, 'The itemsets that reach the thresholds. Open to every reader.'),
    ('function', 'from_ln(float8)', 1, NULL),
    ('function', 'imbalance(float8, float8, float8, float8)', 1, NULL),
    ('function', 'item_key(text, bigint)', 1, NULL),
    ('function', 'itemsets_at(integer, text[], integer)', 1, NULL),
    ('function', 'jaccard(float8, float8, float8, float8)', 1, NULL),
    ('function', 'kulczynski(float8, float8, float8, float8)', 1, NULL),
    ('function', 'ln_choose(float8, float8)', 1, NULL),
    ('function', 'ln_factorial(float8)', 1, NULL),
    ('function', 'ln_tail(float8, float8, float8, float8)', 1, NULL),
    ('function', 'maximal_itemsets(float8, bigint)', 1, 'The frequent itemsets with no frequent superset. Open to every reader.'),
    ('function', 'measures(float8, float8, float8, float8)', 1, NULL),
    ('function', 'names(text[])', 1, 'The names of the items, in the same order. Open to every reader.'),
    ('function', 'negative_rules(float8, float8)', 1, 'Rules about what a basket lacks. Open to every reader.'),
    ('function', 'odds_ratio(float8, float8, float8, float8)', 1, NULL),
    ('function', 'offers(text[], text[], float8, settings)', 1, NULL),
    ('function', 'pairs(text[])', 1, 'The rules between any two of these items, at any count. Open to every reader.'),
    ('function', 'pairs_at(integer)', 1, NULL),
    ('function', 'recommend(text[], bigint, text[])', 1, 'Items to offer beside a cart, best first, each with its rule. Open to every reader.'),
    ('function', 'recount(bigint[], integer[])', 1, NULL),
    ('function', 'row_fields(text)', 1, NULL),
    ('function', 'rules(float8, float8, bigint, text[], integer, boolean)', 1, 'The rules that reach the thresholds. Open to every reader.'),
    ('function', 'rules_among(counted[], integer, text[], integer)', 1, NULL),
    ('function', 'rules_in(text[], float8, float8, bigint, text[], integer, boolean)', 2, 'The rules within the baskets that have these keys.'),
    ('function', 'set_command(text)', 1, NULL),
    ('function', 'significant_rules(float8, float8, bigint, text[], integer, boolean, float8, text)', 1, NULL),
    ('function', 'stored_at(integer)', 1, NULL),
    ('function', 'stored_in(integer[], integer)', 1, NULL),
    ('function', 'stored_row(text[])', 1, NULL),
    ('function', 'stored_rules_at(integer, float8)', 1, NULL),
    ('function', 'subsets(counted[], integer)', 1, NULL),
    ('function', 'substitutes(float8, text[])', 1, 'Pairs bought together less than by chance. Open to every reader.'),
    ('function', 'threshold(float8, bigint, integer)', 1, NULL),
    ('function', 'tids_of(text[])', 1, NULL),
    ('function', 'unextended(integer, boolean)', 1, NULL),
    ('function', 'without_redundant(rule_row[])', 1, NULL),
    ('function', 'zhang(float8, float8, float8, float8)', 1, NULL)
) AS installed (kind, name, level, comment);

INSERT INTO incdb_object (kind, name, level)
SELECT 'table', unnest('{source,change,turn,basket,itemset,tid_array,model,history}'::text[]), 3
UNION ALL
SELECT 'table', 'incdb_version', 1
UNION ALL
SELECT 'schema', '', NULL WHERE obj_description('incdb_version'::regclass, 'pg_class') = 'incdb created this schema.'
UNION ALL
SELECT 'function', proname || '()', NULL FROM pg_proc
WHERE pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema) AND proname ~ '^log_[0-9a-f]{12}$';
COMMENT ON TABLE incdb_version IS NULL;

-- A saved view whose comment was replaced is known by its query, or, if it is a snapshot, by its source.
WITH relation AS (
    SELECT relname::text AS name, relkind, obj_description(oid, 'pg_class') AS comment,
        'snapshot_' || left(encode(sha256(convert_to(relname, 'UTF8')), 'hex'), 12) AS source,
        substring(
            pg_get_viewdef(oid)
            FROM ' FROM ((?:rules|negative_rules|(?:frequent|closed|maximal)_itemsets)\((?:\w+ => .*)?\)) \w+\([\w, ]+\)'
        ) AS call,
        substring(pg_get_viewdef(oid) FROM '\n +WHERE \((?:\w+\.)?lift >= \D*([\d.]+)') AS min_lift,
        pg_get_viewdef(oid) ~ '^ SELECT [\w.,\s]+ FROM \w+\([^\n]*\) \w+\([\w, ]+\)(\n +WHERE \((\w+\.)?lift >= [^\n]*)?;$' AS plain
    FROM pg_class
    WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema) AND relkind IN ('r', 'v')
        AND relname NOT IN (SELECT name FROM incdb_object)
), saved AS (
    SELECT shown.name, shown.relkind, coalesce(
        substring(shown.comment FROM '^A saved view of (.*)\. Open to every reader\.$'),
        behind.call || coalesce(' WHERE lift >= ' || behind.min_lift, ''),
        CASE WHEN shown.comment IS NOT NULL AND shown.plain THEN
            shown.call || coalesce(' WHERE lift >= ' || shown.min_lift, '')
        END
    ) AS saved_as
    FROM relation AS shown LEFT JOIN relation AS behind ON behind.name = shown.source
)
INSERT INTO incdb_object (kind, name, level, saved_as)
SELECT CASE relkind WHEN 'r' THEN 'table' ELSE 'view' END, name, 1, saved_as FROM saved
WHERE saved_as IS NOT NULL AND name !~ '^snapshot_[0-9a-f]{12}$'
UNION ALL
SELECT 'view', name, 2, NULL FROM relation WHERE name ~ '^snapshot_[0-9a-f]{12}$';
