"""What the user's options mean: `options` resolves them, and `lookups` has those that no refresh reads."""
