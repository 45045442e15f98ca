"""Signs that the baskets that came out of a new file are not the shop's, whatever options were given."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from incdb.load.header import ITEM_NAMES, listed, matching
from incdb.load.staging import StagedFile
from incdb.load.values import DAY

NO_VALUE = r"^(nan|NaN|None|NONE|null|NULL|NA|N/A|n/a|#N/A|<NA>|\\N)$"
EXPONENT = r"^\d([.,]\d+)?[Ee]\+\d\d$"
QUANTITY = re.compile(r"^\d+ ?[x\u00d7] +(?=\D)| +\(?[x\u00d7] ?\d+\)?$")
MANY = 0.1
"""A sign that so large a share of the sample shows is no accident."""
SAMPLE_BASKETS = 1000


def questions(file: StagedFile, first: bool) -> Iterator[str]:
    """Each follows the file's name in a refusal. `first`: the table has no file that it could take after."""
    for check in (
        _blank_cells,
        _missing_values,
        _lost_digits,
        _lists_as_items,
        _quantities_in_items,
        _spanning,
    ):
        yield from check(file)
    if first:
        yield from _single_items(file)


def _blank_cells(file: StagedFile) -> Iterator[str]:
    layout, format = file.layout, file.layout.format
    rows = file.lines + file.dropped
    empty = {i: count for i, count in file.blanks.items() if count > 1 and 2 * count >= rows}
    if empty and layout.kind == "lines" and not (format.basket and format.item):
        titles = [name for i, name in enumerate(layout.names) if i in empty]
        others = [name for name in layout.names if name not in titles]
        found = matching(others, ITEM_NAMES[1:]) if layout.item in empty else []
        hint = f" Try --item {others[found[0]]!r}." if found else ""
        yield (
            f"has no {' or '.join(map(repr, titles))} in {max(empty.values()):,} of its {rows:,} rows."
            f" Give --basket COL and --item COL, to choose others or to confirm those.{hint}"
            f" Its other columns are {listed(others)}."
        )
    for i in layout.basket:
        name, keyless = layout.names[i], file.blanks[i] - file.dropped
        if keyless > 1 and keyless >= MANY / 2 * file.lines and not format.blank_keys:
            yield (
                f"has no {name!r} in {keyless:,} of its {file.lines:,} lines. Give --blank-keys fill if"
                " such a line belongs to the basket above it, or --blank-keys drop if it belongs to none."
            )


def _missing_values(file: StagedFile) -> Iterator[str]:
    if file.layout.format.blank is None:
        for word, line in _matches(file, NO_VALUE, [file.item]):
            yield (
                f"has {word!r} for a basket or an item in row {line}. Give --blank {word!r} if"
                " it stands for no value, or --blank none if it is a name."
            )


def _lost_digits(file: StagedFile) -> Iterator[str]:
    if file.layout.format.codes != "verbatim":
        for code, line in _matches(file, EXPONENT, [file.item, file.roles.get("customer", file.item)]):
            yield (
                f"has the code {code!r} in row {line}: a spreadsheet has lost its digits, so different codes"
                " look alike. Export it again with that column as text, or name another column. If the code"
                " is right, give --codes verbatim."
            )


def _lists_as_items(file: StagedFile) -> Iterator[str]:
    """An item is a list if it fills its basket, or if what follows a separator in it also begins an item."""
    sample = file.sample
    items = [item for _, each in sample for item in each]
    if file.layout.format.split is not None or file.grid.lists or len(sample) < 2:
        return
    single = len({key for key, _ in sample}) == len(items)
    for mark in ",;|":
        parts = {item: [part.strip() for part in item.split(mark)] for item in items}
        firsts = {each[0] for each in parts.values()}
        lists = [item for item in items if (mark in item if single else firsts.intersection(parts[item][1:]))]
        if len(lists) >= (0.25 if single else MANY) * len(items):
            yield (
                f"has items such as {lists[0][:60]!r}. Give --split {mark!r} if that is a"
                " list of items, or --split none if it is one."
            )


def _quantities_in_items(file: StagedFile) -> Iterator[str]:
    items = {item for _, each in file.sample for item in each}
    counted = sorted(filter(QUANTITY.search, items))
    merged = len(items) - len({QUANTITY.sub("", item) for item in items})
    if merged and merged >= MANY * len(items) and file.layout.format.codes != "verbatim":
        yield (
            f"has quantities in its items, as in {counted[0][:60]!r}, so one product would count as several."
            " Export it with a line per item. If these are the products' names, give --codes verbatim."
        )


def _spanning(file: StagedFile) -> Iterator[str]:
    """Receipt numbers that restart each day, or at each till, put several sales under one key.

    Without --time, every column of dates must show it: one order's lines may be shipped on several days.
    """
    if file.numbered or file.layout.format.spanning or not file.lines:
        return
    _, first = next(file.read(file.names))
    dated = [name for name, values in zip(file.names, first, strict=True) if _are_dates(values)]
    signs = {
        "days": [file.roles["time"]] if "time" in file.roles else dated,
        "customers": [file.roles["customer"]] if "customer" in file.roles else [],
    }
    for noun, names in signs.items():
        found = [_spans(file, name, noun == "days") for name in names]
        if found and all(len(keys) > 1 and len(keys) >= MANY * total for keys, total in found):
            (keys, total), key = found[0], ",".join([*file.basket, names[0]])
            yield (
                f"has several {noun} in {len(keys):,} of its first {total:,} baskets, such as {keys[0]!r}. If"
                f" its numbers restart, give --basket {key}. If that is meant, give --spanning."
            )


def _single_items(file: StagedFile) -> Iterator[str]:
    """Baskets that all have one item mean a key that is a line's own, or whole baskets in one cell."""
    format, sample = file.layout.format, file.sample
    single = len({key for key, _ in sample}) == sum(len(items) for _, items in sample) > 2
    if single and format.split is None and not (file.grid.lists or format.basket or format.layout):
        yield (
            f"has one item in each basket, read as {file.layout} Give --basket COL[,COL] if other columns"
            f" tell the baskets ({listed(file.layout.names)}), --split CHAR if a cell lists several items,"
            " or --split none if that is right."
        )


def _matches(file: StagedFile, pattern: str, names: list[str]) -> Iterator[tuple[str, int]]:
    """The values that match, in these columns or the basket's key, with their lines."""
    for lines, columns in file.read(list(dict.fromkeys([*names, *([] if file.numbered else file.basket)]))):
        for values in columns:
            distinct = values.unique()
            for value in distinct.filter(pc.match_substring_regex(distinct, pattern)):
                yield value.as_py(), lines[values.index(value).as_py()].as_py()


def _are_dates(values: pa.Array) -> bool:
    """Eight digits may just as well be a code."""
    sample = values[:200].to_pylist()
    return all(re.match(rf"(?!\d{{8}})({DAY})($|[ ,T])", value) for value in sample)


def _spans(file: StagedFile, name: str, by_day: bool) -> tuple[list[str], int]:
    """Of the file's first baskets, those with several values in that column, and how many there are."""
    seen: dict[str, set[str]] = {}
    for _, (*parts, values) in file.read([*file.basket, name]):
        keys = pc.binary_join_element_wise(*(pc.if_else(pc.equal(p, ""), None, p) for p in parts), ", ")
        seen = seen or {key: set() for key in keys.drop_null().unique()[:SAMPLE_BASKETS].to_pylist()}
        lines = pa.table({"key": keys, "value": values}).filter(
            pc.is_in(keys, pa.array(list(seen), pa.string()))
        )
        for line in lines.group_by(["key", "value"]).aggregate([]).to_pylist():
            if found := re.match(rf"{DAY}|\d{{5}}" if by_day else ".+", line["value"]):
                seen[line["key"]].add(found[0])
    return [key for key, values in seen.items() if len(values) > 1], len(seen)
