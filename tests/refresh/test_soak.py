from tests import oracle
from tests.soak import Soak


def test_a_short_soak_fails_no_sale_and_ends_exact(own_server):
    soak = Soak(own_server(), seed=1)
    assert soak.run(kills=2, freezes=1, crashes=1, mine=oracle.frequent) == []
    assert soak.tally["kills inside a refresh"] > 0
    assert (
        min(
            soak.tally["sales"],
            soak.tally["reads"],
            soak.tally["migrations"],
            soak.tally["itemsets compared"],
        )
        > 0
    )
