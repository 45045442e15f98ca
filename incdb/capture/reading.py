"""The queries that read baskets from the source. `sql/capture/reading.sql` has their shapes."""

from dataclasses import dataclass

from psycopg import sql

from incdb.capture import contents
from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.definition import Definition
from incdb.capture.key import Key
from incdb.postgres.database import commas, compose

MOMENT = sql.SQL("current_setting('incdb.moment')")
"""The knowledge date of the read that is under way."""


@dataclass(frozen=True)
class Reader:
    """Each query gives the fields that `turn.Take` describes, for the window that ends at `moment`."""

    definition: Definition
    fingerprint: Fingerprint
    key: Key
    as_arrays: bool = False
    """Give the items as text[], for a query in the server to work on."""
    rows: sql.Composable | None = None
    """Stands in for the source in a FROM clause."""

    def all_baskets(self, moment: sql.Composable, *, first: bool = False) -> sql.Composed:
        """Matched with the model's by text, since the stored keys may be of an earlier type."""
        shape = "capture/reading.first" if first else "capture/reading.whole"
        stored = sql.SQL("basket") if self.key.one_spelling else compose("capture/reading.each_once")
        return self._compose(shape, "fresh", fresh=self._grouped(moment), stored=stored)

    def probed_baskets(self, moment: sql.Composable) -> sql.Composed:
        """The changed baskets, each looked up through indexes."""
        key = self.key
        pair = key.in_source(), key.numbered("changed")
        matches = key.equal(*pair)
        if self.fingerprint.by_digest:
            matches = sql.SQL("{} AND {}").format(matches, key.same_digest(*pair, self.fingerprint.hashable))
        fresh = compose(
            "capture/reading.one_basket",
            summary=self._summary(key.numbered("changed")),
            lines=self._lines(moment),
            matches=matches,
        )
        return self._compose(
            "capture/reading.probed", "changed", fresh=fresh, changed=self._changed_keys(moment)
        )

    def scanned_baskets(self, moment: sql.Composable) -> sql.Composed:
        """The changed baskets, picked from one pass over the source."""
        key, changed = self.key, self._changed_keys(moment)
        wanted: sql.Composable = sql.SQL("true")
        if not self.fingerprint.indexed:
            # Grouping has to sort or hash, so give it no more rows than need be.
            matches = key.equal(key.in_source(), key.numbered("changed"))
            wanted = compose("capture/reading.is_changed", changed=changed, matches=matches)
        return self._compose(
            "capture/reading.scanned",
            "changed",
            fresh=self._grouped(moment, wanted),
            changed=changed,
            same_key=key.equal(key.numbered("fresh"), key.numbered("changed")),
        )

    def bad_row_search(self, moment: sql.Composable, *, logged: bool) -> sql.Composed:
        """Sets `incdb.bad_row` if an expression fails on a row: of a logged basket, or else of any."""
        key, definition, wanted = self.key, self.definition, sql.Composed([sql.SQL("true")])
        if logged:
            matches = key.equal(key.in_source(), key.numbered("changed"))
            wanted = compose("capture/reading.is_changed", changed=self.logged_keys(), matches=matches)
        fields = commas(
            sql.SQL('"incdb row".{0} AS {0}').format(sql.Identifier(name)) for name in definition.columns
        )
        row = sql.SQL("(SELECT {} OFFSET 0) AS {}").format(fields, sql.Identifier(definition.source.name))
        body = compose(
            "capture/reading.find_bad_row",
            key=key.text(key.in_source()),
            columns=commas(map(sql.Identifier, definition.columns)),
            source=definition.source.sql,
            wanted=wanted,
            one_line=contents.counted_lines(definition, self.fingerprint, moment, row),
        )
        return compose("capture/guard.watch", body.as_string())

    def logged_keys(self) -> sql.Composed:
        return compose(
            "capture/reading.logged_keys", key=self.key.select(self.key.parse(sql.Identifier("key")))
        )

    def _changed_keys(self, moment: sql.Composable) -> sql.Composed:
        if not self.definition.window:
            return self.logged_keys()
        return compose(
            "capture/reading.logged_and_aged_keys",
            logged=self.logged_keys(),
            key=commas(self.key.stored("aged")),
            cutoff=contents.cutoff(self.definition, moment),
        )

    def _compose(
        self, shape: str, keyed_by: str, fresh: sql.Composable, **parts: sql.Composable
    ) -> sql.Composed:
        key, values = self.key, self.key.numbered(keyed_by)
        digest, key_parts = key.digest(values, self.fingerprint.hashable), key.parts(values)
        details, stored = (
            commas(sql.Identifier(table, name) for name in ("oldest", *contents.details(self.definition)))
            for table in ("fresh", "stored")
        )
        items = sql.Identifier("fresh", "items" if self.as_arrays else "list")
        fields = {"items": items, "digest": digest, "key_parts": key_parts, "details": details}
        return compose(
            shape,
            fresh=contents.summed_up(self.definition, fresh),
            values=compose("capture/reading.values", **fields),
            stale=compose("capture/reading.stale", **fields, stored_details=stored),
            is_stored=compose(
                "capture/reading.is_stored", digest=digest, equal=key.equal(key.stored("stored"), values)
            ),
            order=key.order(values),
            items=items,
            **parts,
        )

    def _grouped(self, moment: sql.Composable, wanted: sql.Composable | None = None) -> sql.Composed:
        columns = self.key.in_source()
        return compose(
            "capture/reading.grouped",
            key=self.key.select(columns),
            summary=self._summary(columns),
            lines=self._lines(moment),
            wanted=wanted or sql.SQL("true"),
            group=commas(columns),
        )

    def _summary(self, known_key: list[sql.Composable]) -> sql.Composed:
        key = self.key
        basket = key.group_text(known_key if key.one_spelling else key.in_source())
        return sql.SQL("{} AS basket, {}").format(basket, contents.summary(self.definition, self.fingerprint))

    def _lines(self, moment: sql.Composable) -> sql.Composed:
        return contents.counted_lines(self.definition, self.fingerprint, moment, self.rows)
