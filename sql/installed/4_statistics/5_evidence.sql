-- The one test of evidence, which every list that incdb chooses applies. `docs/evidence.md` gives its reasons.
--
-- A finding passes if it is in enough baskets, clearly beyond chance for baskets of those sizes, significant given how
-- many things were tried, and not the habit of a few customers. Only what chance would give differs from list to list.

CREATE FUNCTION _fewest_baskets() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 5;

CREATE FUNCTION _is_clear(count float8, expected float8) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN count >= _fewest_baskets() AND count >= 1.25 * expected;

-- At 0.01, after Bonferroni's correction.
CREATE FUNCTION _is_significant(ln_p float8, tried float8) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ln_p <= ln(0.01 / greatest(tried, 1));

-- The logarithm of the chance of `k` or more, where `expected` are due. The terms of that Poisson tail fall faster than
-- a geometric series, whose sum is a close upper bound.
CREATE FUNCTION _ln_poisson_tail(k float8, expected float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN k <= expected THEN 0
    ELSE k * ln(expected) - expected - _ln_factorial(k) + ln((k + 1) / (k + 1 - expected))
END;

-- What chance gives two things that have these counts in each band of basket sizes.
CREATE FUNCTION _expected(one int[], other int[], chances float8[]) RETURNS float8
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    total float8 := 0;
BEGIN
    FOR band IN 1..least(cardinality(one), cardinality(other), cardinality(chances)) LOOP
        total := total + chances[band] * one[band] * other[band];
    END LOOP;
    RETURN total;
END $$;

-- Whether two things come together beyond chance. `unadjusted` is what chance gives among baskets that are all alike.
--
-- The count must be significant against both. By size alone, an item that is in nearly every basket would seem to go
-- with everything, since the formula lets it come twice in one basket and miss another.
CREATE FUNCTION _belong_together(count float8, expected float8, unadjusted float8, tried float8) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN _is_clear(count, expected) AND _is_significant(_ln_poisson_tail(count, greatest(expected, unadjusted)), tried);

-- Whether something is clearly more common in `size` baskets than in `rest_size` others, by Fisher's exact test.
CREATE FUNCTION _stands_out(count float8, size float8, rest_count float8, rest_size float8, tried float8) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN rest_size > 0 AND count <= size AND _is_clear(count, rest_count * size / nullif(rest_size, 0))
    THEN _is_significant(_ln_tail(count, count + rest_count, size, size + rest_size), tried)
    ELSE false
END;

-- How many known customers some baskets have, given the customer of each, and whether those are `enough`: five or more,
-- of whom the keenest five do not make up half of the baskets by coming back.
--
-- A basket with no customer counts as one more customer. But if nearly all are such, in a shop that `knows_most` of its
-- customers, they are likely to come from one account or channel. In a model with no customers, that argument is NULL.
CREATE FUNCTION _buyers(of_baskets text[], knows_most boolean, fewest_shown int) RETURNS TABLE (customers int, enough boolean)
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT CASE WHEN knows_most IS NOT NULL AND (count(customer) >= fewest_shown OR fewest_shown = 1) THEN count(customer)::int END,
        knows_most IS NULL OR (
            count(*) >= 5 AND 2 * sum(bought - 1) FILTER (WHERE place <= 5) < sum(bought)
            AND (NOT knows_most OR 10 * coalesce(sum(bought) FILTER (WHERE customer IS NOT NULL), 0) >= sum(bought))
        )
    FROM (
        SELECT customer, count(*) AS bought, row_number() OVER (ORDER BY count(*) DESC) AS place
        FROM (SELECT unnest(of_baskets) COLLATE "C" AS customer, generate_subscripts(of_baskets, 1) AS number) AS basket
        GROUP BY customer, CASE WHEN customer IS NULL THEN number END
    ) AS buyer;
END;
