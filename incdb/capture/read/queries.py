"""The queries that read baskets from the source. `sql/capture/reading.sql` has their shapes."""

from dataclasses import dataclass

from psycopg import sql

from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.catalog.key import Key, Values
from incdb.capture.definition import Definition
from incdb.capture.read import contents
from incdb.postgres.database import commas, compose, fill

MOMENT = sql.SQL("current_setting('incdb.moment')")
"""The knowledge date of the read that is under way."""


@dataclass(frozen=True)
class Reader:
    """Each query gives the fields that `changes.Take` describes, for the window that ends at `moment`."""

    definition: Definition
    fingerprint: Fingerprint
    key: Key
    as_arrays: bool = False
    """Give the items as text[], for a query in the server to work on."""
    unknown: tuple[str, ...] = ()
    """Details that the model does not have yet, and that are left out."""
    rows: sql.Composable | None = None
    """Stands in for the source in a FROM clause."""

    def all_baskets(self, moment: sql.Composable, *, first: bool = False) -> sql.Composed:
        """Matched with the model's by text, since the stored keys may be of an earlier type."""
        shape = "capture/reading.first" if first else "capture/reading.whole"
        stored = sql.SQL("basket") if self.key.one_spelling else compose("capture/reading.each_once")
        return self._compose(shape, "fresh", fresh=self._grouped(moment), stored=stored)

    def probed_baskets(self, moment: sql.Composable) -> sql.Composed:
        """The changed baskets, each looked up through indexes."""
        key, fingerprint, changed = self.key, self.fingerprint, self.key.numbered("changed")
        matches = key.equal(key.in_source(), changed, fingerprint.hashable if fingerprint.by_digest else ())
        fresh = fill("SELECT {} FROM {} WHERE {}", self._summary(changed), self.lines(moment), matches)
        return self._compose("capture/reading.probed", "changed", fresh, changed=self.changed_keys(moment))

    def scanned_baskets(self, moment: sql.Composable) -> sql.Composed:
        """The changed baskets, picked from one pass over the source."""
        # Without an index, grouping has to sort or hash, so give it no more rows than need be.
        fresh = self._grouped(moment, None if self.fingerprint.indexed else self.is_changed(moment))
        changed = self.changed_keys(moment)
        same_key = self.key.equal(self.key.numbered("fresh"), self.key.numbered("changed"))
        return self._compose("capture/reading.scanned", "changed", fresh, changed=changed, same_key=same_key)

    def lines(self, moment: sql.Composable) -> sql.Composed:
        """Those that count."""
        conditions = contents.counted(self.definition, moment)
        return contents.lines(self.definition, self.fingerprint.filter_as_typed, *conditions, rows=self.rows)

    def changed_keys(self, moment: sql.Composable) -> sql.Composed:
        """Those in the log, and those of the baskets with a row that has left the window."""
        key = self.key.select(self.key.parse(sql.Identifier("key")))
        logged = fill(
            "SELECT DISTINCT {} FROM change WHERE changed_at > '-infinity' AND key IS NOT NULL", key
        )
        if not self.definition.window:
            return logged
        aged, cutoff = commas(self.key.stored("aged")), contents.cutoff(self.definition, moment)
        return fill("{} UNION SELECT {} FROM basket AS aged WHERE oldest <= {}", logged, aged, cutoff)

    def is_changed(self, moment: sql.Composable) -> sql.Composed:
        """A condition on `line`."""
        matches = self.key.equal(self.key.in_source(), self.key.numbered("changed"))
        return fill("EXISTS (SELECT FROM ({}) AS changed WHERE {})", self.changed_keys(moment), matches)

    def _compose(self, shape: str, keyed_by: str, fresh: sql.Composed, **parts: object) -> sql.Composed:
        key, values = self.key, self.key.numbered(keyed_by)
        digest, key_parts = key.digest(values, self.fingerprint.hashable), key.parts(values)
        names = ["oldest", *(name for name in contents.details(self.definition) if name not in self.unknown)]
        details, stored = (
            commas(sql.Identifier(table, name) for name in names) for table in ("fresh", "stored")
        )
        items = sql.Identifier("fresh", "items" if self.as_arrays else "list")
        fields = {"items": items, "digest": digest, "key_parts": key_parts, "details": details}
        return compose(
            shape,
            fresh=contents.summed_up(self.definition, fresh),
            values=compose("capture/reading.values", **fields),
            stale=compose("capture/reading.stale", **fields, stored_details=stored),
            is_stored=fill("stored.digest = {} AND {}", digest, key.equal(key.stored("stored"), values)),
            order=key.order(values),
            items=items,
            **parts,
        )

    def _grouped(self, moment: sql.Composable, wanted: sql.Composable | None = None) -> sql.Composed:
        key = self.key.in_source()
        fields, lines = commas([self.key.select(key), self._summary(key)]), self.lines(moment)
        return fill("SELECT {} FROM {} WHERE {} GROUP BY {}", fields, lines, wanted or True, commas(key))

    def _summary(self, known_key: Values) -> sql.Composed:
        basket = self.key.group_text(known_key if self.key.one_spelling else self.key.in_source())
        return fill(
            "{} AS basket, {}", basket, contents.summary(self.definition, self.fingerprint.short_items)
        )
