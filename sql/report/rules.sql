-- name: leaders
-- The first $1 of a function's rules by each of the measures $2, with ties broken as `incdb rules` breaks them.
-- They are in $3 baskets or more. A pair comes once, in its more confident direction.
WITH found AS MATERIALIZED (
    SELECT * FROM {call}
    WHERE count >= $3 AND (
        cardinality(antecedent) > 1 OR (antecedent_count, antecedent COLLATE "C") < (consequent_count, consequent)
    )
)
SELECT measure, first.* FROM unnest($2::text[]) AS measure, LATERAL (
    SELECT * FROM found
    ORDER BY CASE measure
        WHEN 'count' THEN count
        WHEN 'confidence' THEN confidence
        WHEN 'lift' THEN lift
        WHEN 'extra_count' THEN leverage
        WHEN 'value' THEN value
        WHEN 'extra_value' THEN extra_value
    END DESC NULLS LAST, count DESC, antecedent COLLATE "C", consequent COLLATE "C"
    LIMIT $1
) AS first;

-- name: are_habits
SELECT are_habits($1::jsonb, $2::text[]);
