"""Folds changed baskets into a model. `worker` follows one refresh from top to bottom."""
