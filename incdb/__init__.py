"""Exact frequent itemsets and association rules, kept up to date inside PostgreSQL."""

from incdb.errors import ConnectionLost, Error, LimitError, NoModel, UsageError
from incdb.model import Model, connect
from incdb.refresh.job import Refresh

__all__ = ["ConnectionLost", "Error", "LimitError", "Model", "NoModel", "Refresh", "UsageError", "connect"]
