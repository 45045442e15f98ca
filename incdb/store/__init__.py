"""Moves baskets and itemsets between the model's tables and arrays. `sql/store/` has its statements."""
