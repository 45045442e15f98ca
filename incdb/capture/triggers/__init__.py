"""The triggers on the shop's tables: what they log, how they are installed, and what they miss."""
