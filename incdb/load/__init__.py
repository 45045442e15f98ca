"""`incdb load`: sales files into a table of its own, and from there into the model.

`loader` has the steps. A reader (`text`, `workbooks`, `frames`) gives a file's cells as a `grid`. `layout`
finds the baskets and items among them, and `staging` keeps them as a line per item. The `record` tells which
files are new. If those have no `ambiguities` and sound `baskets`, `shape` types their columns and `append`
copies them into the `sales`, in one transaction. Last, the `target` model takes them in.
"""

from incdb.load.loader import Loaded, load

__all__ = ["Loaded", "load"]
