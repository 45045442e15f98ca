-- With --value and --quantity, a basket's items whose quantities add up to zero or less, by code in byte order, and
-- their amounts in millionths. They count nowhere, but their money does. NULL if it has none, or is `too_large`.
ALTER TABLE basket ADD returned_items text[], ADD returned_amounts bigint[];
CREATE INDEX basket_with_returns ON basket (tid) WHERE returned_items IS NOT NULL;

-- Format 0002 did not keep them. The model lacks them for as long as this is its knowledge date.
ALTER TABLE source ADD lacks_returns_at timestamptz;
DO $$ BEGIN
    IF EXISTS (SELECT FROM model WHERE valued AND knowledge_date IS NOT NULL) THEN
        UPDATE source SET lacks_returns_at = (SELECT knowledge_date FROM model);
        INSERT INTO change (changed_at, action, cause)
        VALUES (clock_timestamp(), 'alter', 'an older incdb did not keep the amounts of returns');
    END IF;
END $$;

-- Format 0002 could take each level of a product's categories from another row.
INSERT INTO change (changed_at, action, cause)
SELECT clock_timestamp(), 'alter', 'an older incdb could mix the rows of a product in several categories'
WHERE EXISTS (
    SELECT FROM category_vote WHERE cardinality(names) > 1 AND array_remove(names, NULL) <> '{}'
    GROUP BY code HAVING count(*) > 1
);
