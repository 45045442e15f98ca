-- name: negative_rules
SELECT * FROM {call}
WHERE antecedent || consequent @> $1::text[]
ORDER BY lift DESC, count DESC, antecedent COLLATE "C", consequent COLLATE "C", antecedent_negated, consequent_negated
LIMIT $2;

-- name: pairs
SELECT * FROM {call} ORDER BY antecedent COLLATE "C", consequent COLLATE "C";
