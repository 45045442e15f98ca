"""Creating, upgrading, sharing, checking and removing a model."""
