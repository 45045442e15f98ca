"""What the user's options mean.

`options` finds their names, and `resolving` reads their SQL. `lookups` has those that no refresh reads.
"""
