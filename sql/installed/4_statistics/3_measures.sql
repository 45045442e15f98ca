-- Further measures of a rule, from its four counts. A measure is NULL where it is undefined.

CREATE FUNCTION jaccard(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN count / nullif(antecedent_count + consequent_count - count, 0);

CREATE FUNCTION cosine(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN count / nullif(sqrt(antecedent_count * consequent_count), 0);

CREATE FUNCTION kulczynski(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (count / nullif(antecedent_count, 0) + count / nullif(consequent_count, 0)) / 2;

CREATE FUNCTION imbalance(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN abs(antecedent_count - consequent_count) / nullif(antecedent_count + consequent_count - count, 0);

CREATE FUNCTION zhang(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (count * baskets - antecedent_count * consequent_count)
    / nullif(greatest(count * (baskets - antecedent_count), antecedent_count * (consequent_count - count)), 0);

CREATE FUNCTION certainty(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (count * baskets - antecedent_count * consequent_count)
    / nullif(antecedent_count * (baskets - consequent_count), 0);

CREATE FUNCTION odds_ratio(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(
    count * (baskets - antecedent_count - consequent_count + count)
        / nullif((antecedent_count - count) * (consequent_count - count), 0),
    CASE WHEN count * (baskets - antecedent_count - consequent_count + count) > 0 THEN 'Infinity'::float8 END
);

CREATE FUNCTION chi_squared(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN baskets * (count * baskets - antecedent_count * consequent_count) ^ 2
    / nullif(antecedent_count * consequent_count * (baskets - antecedent_count) * (baskets - consequent_count), 0);

-- The logarithm of the chance that just `k` of `n` baskets hold both, if `a` hold one side and `c` the other.
CREATE FUNCTION _ln_chance(k float8, a float8, c float8, n float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN _ln_choose(c, k) + _ln_choose(n - c, a - k) - _ln_choose(n, a);

-- The same for `k` or more. It sums the hypergeometric tail that leads away from the mode, until the terms vanish.
CREATE FUNCTION _ln_tail(k float8, a float8, c float8, n float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    both_sides CONSTANT float8 := a + c;
    ln_first float8;
    term float8 := 1;
    total float8 := 1;
BEGIN
    IF NOT (k BETWEEN greatest(0, a + c - n) AND least(a, c) AND greatest(a, c) <= n AND n < 2 ^ 31) THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'No rule has count %s, antecedent_count %s and consequent_count %s among %s baskets.', k, a, c, n
        );
    ELSIF k <= greatest(0, a + c - n) THEN
        RETURN 0;
    END IF;
    -- The rarer side goes first, so that a rule and its reverse agree to the last digit.
    a := least(a, c);
    c := both_sides - a;
    IF k * n < a * c THEN
        RETURN ln(1 - _from_ln(_ln_tail(a - k + 1, a, n - c, n)));
    END IF;
    ln_first := _ln_chance(k, a, c, n);
    WHILE term > 1e-16 LOOP
        term := term * (a - k) * (c - k) / ((k + 1) * (n - a - c + k + 1));
        total := total + term;
        k := k + 1;
    END LOOP;
    RETURN least(0, ln_first + ln(total));
END $$;

-- exp(), which raises an error where this gives 0.
CREATE FUNCTION _from_ln(x float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN x < -708 THEN 0 ELSE exp(x) END;

CREATE FUNCTION fisher_p(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN _from_ln(_ln_tail(count, antecedent_count, consequent_count, baskets));

CREATE FUNCTION measures(count float8, antecedent_count float8, consequent_count float8, baskets float8)
RETURNS TABLE (
    jaccard float8, cosine float8, kulczynski float8, imbalance float8, zhang float8, certainty float8,
    odds_ratio float8, chi_squared float8, fisher_p float8
) LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT jaccard($1, $2, $3, $4), cosine($1, $2, $3, $4), kulczynski($1, $2, $3, $4), imbalance($1, $2, $3, $4),
        zhang($1, $2, $3, $4), certainty($1, $2, $3, $4), odds_ratio($1, $2, $3, $4), chi_squared($1, $2, $3, $4),
        fisher_p($1, $2, $3, $4);
END;
