"""What the user's options mean: `options` resolves them, and `names` installs the one that is SQL."""
