"""Every question, declared once. The commands, saved views, the page and the server all work from these."""

import pkgutil
from importlib import import_module

from incdb.query.question import QUESTIONS as QUESTIONS

for module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
