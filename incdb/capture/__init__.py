"""Everything between the shop's tables and the worker.

Triggers log the keys of changed baskets (`triggers`), and each refresh (`changes`) reads those baskets again
(`read`). What fires no trigger shows in the catalogs (`catalog`): `inspection` looks there, and `repair`
turns what it finds into log entries and new triggers.
"""

from incdb.capture.changes import Capture, Changes

__all__ = ["Capture", "Changes"]
