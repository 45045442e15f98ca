"""The recommenders that `recommend` is compared with, from irspack, and the search for their constants."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
from irspack import recommenders
from scipy import sparse

from benchmarks.histories import TOP, Split

Settings = dict[str, Any]

LATEST = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32)
"""`recommend` prefers recent baskets, so a peer may also learn from only the latest share of them."""


class Peer(NamedTuple):
    name: str
    make: Any
    choices: dict[str, Sequence[Any]]
    start: Settings
    most_items: int | None = None


PEERS = (
    Peer("Best-sellers", recommenders.TopPopRecommender, {}, {}),
    Peer(
        "Item-kNN",
        recommenders.AsymmetricCosineKNNRecommender,
        {
            "alpha": (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1),
            "shrinkage": (0, 3, 10, 30, 100, 300, 1000),
            "top_k": (3, 5, 10, 30, 100, 300, 1000),
            "feature_weighting": ("TF_IDF", "NONE", "BM_25"),
        },
        {"alpha": 0.5, "shrinkage": 10, "top_k": 100, "feature_weighting": "NONE"},
    ),
    Peer(
        "RP3beta",
        recommenders.RP3betaRecommender,
        {
            "beta": (0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8),
            "alpha": (0.1, 0.25, 0.5, 0.75, 1, 1.25),
            "top_k": (100, 300, 1000, None),
            "normalize_weight": (False, True),
        },
        {"beta": 0.2, "alpha": 0.75, "top_k": None, "normalize_weight": False},
    ),
    # EASE inverts a matrix of all its items by all its items.
    Peer(
        "EASE", recommenders.DenseSLIMRecommender, {"reg": (10, 30, 100, 300, 1000, 3000)}, {"reg": 300}, 6000
    ),
)


def tuned(peer: Peer, split: Split) -> Settings:
    """Step each constant up or down its choices while the hit rate rises, until no step helps."""
    choices = {"latest": LATEST, **peer.choices}

    @cache
    def rate(**settings: Any) -> float:
        return mean(hits(peer, settings, split))

    best = {"latest": 1, **peer.start}
    while True:
        before = best
        for name, values in choices.items():
            place = values.index(best[name])
            steps = (best | {name: value} for value in values[max(place - 1, 0) : place + 2])
            best = max(best, *steps, key=lambda settings: rate(**settings))
        if best == before:
            return best


def hits(peer: Peer, settings: Settings, split: Split) -> list[bool]:
    """For each trial, whether the hidden item is among the peer's suggestions."""
    settings = dict(settings)
    seen = [basket.items for basket in split.seen[-int(len(split.seen) * settings.pop("latest")) :]]
    sold = Counter(item for items in seen for item in items)
    columns = {item: column for column, (item, _) in enumerate(sold.most_common(peer.most_items))}
    learned = peer.make(_matrix(seen, columns), **settings).learn()
    # Where a peer knows too little about a cart, best-sellers fill its list.
    fallback = np.arange(len(columns)) * -1e-12
    found = []
    for start in range(0, len(split.trials), 500):
        trials = split.trials[start : start + 500]
        carts = _matrix((trial.cart for trial in trials), columns)
        for trial, scores in zip(trials, learned.get_score_cold_user_remove_seen(carts), strict=True):
            scores = scores + fallback
            column = columns.get(trial.hidden)
            found.append(column is not None and int(np.count_nonzero(scores >= scores[column])) <= TOP)
    return found


def _matrix(baskets: Iterable[list[str]], columns: dict[str, int]) -> Any:
    rows = [sorted(columns[item] for item in items if item in columns) for items in baskets]
    cells = [column for row in rows for column in row]
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((np.ones(len(cells)), cells, starts), (len(rows), len(columns)))
