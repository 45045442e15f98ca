"""Invented shoppers, whose habits are planted for the demo to find."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import accumulate
from random import Random
from typing import NamedTuple

from incdb.demo.shelves import products

STORES = ("Harbour", "Market", "Station")
TRIPS_PER_CUSTOMER = 20
HISTORY, SUMMER = timedelta(days=90), timedelta(days=28)

# Who buys the first product also buys each of the others, with this chance.
HABITS = {
    "spaghetti": {"tomato-sauce": 0.6, "parmesan": 0.35, "ground-beef": 0.2},
    "tortilla-chips": {"salsa": 0.6, "guacamole": 0.1, "beer": 0.2},
    "diapers": {"baby-wipes": 0.55, "beer": 0.4},
    "gin": {"tonic-water": 0.75, "limes": 0.4},
    "ground-beef": {"burger-buns": 0.4, "ketchup": 0.25},
    "mozzarella": {"tomatoes": 0.5, "basil": 0.4},
    "flour": {"sugar": 0.45, "baking-powder": 0.35, "eggs": 0.4},
    "red-wine": {"brie": 0.3, "crackers": 0.2},
    "curry-paste": {"coconut-milk": 0.7, "rice": 0.5},
    "bread": {"butter": 0.25, "jam": 0.12},
    "cereal": {"whole-milk": 0.45},
    "coffee": {"coffee-filters": 0.15},
    "salmon": {"lemons": 0.35},
}
# Who has both of these in the basket mostly puts the first one back.
RIVALS = (("whole-milk", "oat-milk"), ("cola", "diet-cola"), ("butter", "margarine"), ("coffee", "tea"))
# In the last weeks, more baskets hold these products, and there is a new habit.
SUMMER_SALES = {"ice-cream": 0.08, "lettuce": 0.04}
SUMMER_HABITS = {"ice-cream": {"chocolate": 0.3}}
STORE_HABITS = {"Station": {"coffee": {"cookies": 0.35}}}
# Who buys the first product comes back for the second on half of their next trips.
SEQUELS = {"gin": "tonic-water", "coffee-filters": "coffee", "flour": "jam"}


class Trip(NamedTuple):
    age: timedelta
    store: str
    customer: int
    skus: list[str]


def trips(count: int, history: timedelta = HISTORY, promotion: tuple[str, ...] = ()) -> Iterator[Trip]:
    """The same trips on every run, the oldest first. Each holds the products of the promotion."""
    random = Random(len(promotion))
    shelves = products()
    skus = [product.sku for product in shelves]
    popularity = list(accumulate(1 / (rank + 8) for rank in range(len(skus))))
    # Each customer is fond of one category, which is how the products in it show as substitutes.
    tastes = [[other.sku for other in shelves if other.category == product.category] for product in shelves]
    needs: dict[int, list[str]] = {}
    for number in range(count):
        age, customer = history * (1 - number / count), 1 + random.randrange(1 + count // TRIPS_PER_CUSTOMER)
        store = STORES[number % len(STORES)]
        picks = random.choices(skus, cum_weights=popularity, k=1 + int(random.triangular(0, 8, 2)))
        if random.random() < 0.4:
            picks.append(random.choice(tastes[customer % len(tastes)]))
        picks += needs.pop(customer, [])
        habits = [HABITS, STORE_HABITS.get(store, {})]
        if age < SUMMER:
            picks += _some(random, SUMMER_SALES)
            habits.append(SUMMER_HABITS)
        for pick in tuple(picks):
            for habit in habits:
                picks += _some(random, habit.get(pick, {}))
        basket = {*picks, *promotion}
        for loser, winner in RIVALS:
            if loser in basket and winner in basket and random.random() < 0.85:
                basket.remove(loser)
        needs[customer] = _some(random, {then: 0.5 for first, then in SEQUELS.items() if first in basket})
        yield Trip(age, store, customer, sorted(basket))


def _some(random: Random, chances: dict[str, float]) -> list[str]:
    return [sku for sku, chance in chances.items() if random.random() < chance]
