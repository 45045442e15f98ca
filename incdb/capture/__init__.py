"""Everything between the shop's tables and the worker.

Triggers log the keys of changed baskets (`triggers`). Each turn (`turn`) reads those baskets again
(`reading`). What fires no trigger shows in the catalogs: `survey` looks there, and `repair` turns what it
finds into log entries and new triggers.
"""

from incdb.capture.turn import Capture, Changes

__all__ = ["Capture", "Changes"]
