"""Finds the itemsets that a change touches. Arrays in, arrays out: nothing here knows of a database.

`index` holds the baskets, `search` is the one algorithm, and `miner` deals it out in tasks,
within a `budget`.
"""
