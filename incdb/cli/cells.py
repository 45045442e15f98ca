"""One value as JSON, as the command line writes it."""

from incdb.formats.cells import to_json as to_json
