"""The search: every itemset whose stored row a change must touch, with its counts before and after.

Only an itemset inside the old or the new version of a changed basket can change. So a depth-first
search follows an itemset as long as a changed row holds it and it reaches the floor on either side of
the change. Each itemset is found once, under its rarest item, the root. A first build is the search
in which every row is new.

Under a root, its rows are laid out in three parts, kept, old and new, one bit each. Kept and old
are the data before the change; kept and new, the data after it. Each item that may extend
the root is a column of such bits, and an itemset's cover is the AND of its columns.

For a closed store, the same search jumps from closure to closure and drops a branch whose closure
belongs to an earlier one (the LCM algorithm of Uno and others). It takes closures over all three parts:
a set that is closed before or after the change is closed there too.

The kernels call each other, so they share this file.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from incdb.mining.compiled import Array, helper, inlined, kernel, ones, prefetch
from incdb.mining.index import KEPT, MANY, NEW, OLD, Rows, pair_slot

# Numba compiles a helper anew for each literal that it is passed, but not for each NumPy integer.
KEPT_PART, OLD_PART, NEW_PART, SEEN = cast(list[int], np.arange(4))
ZERO = cast(int, np.int64(0))
ONE = np.uint64(1)
ROW_COST = 40
"""Reading one row from anywhere in memory costs about as much as testing this many bits."""

Counts = tuple[int, int, int]
"""Of old, kept and new rows."""


class Goal(NamedTuple):
    floors: Array
    """For each class of lengths. They never fall as the length grows, and are equal in a closed store."""
    max_length: int
    closed: bool
    afresh: bool
    """Take the current baskets as all new, and the store as empty."""
    sizes_only: bool
    """Give only the counts and lengths of the itemsets, and leave the single items out."""


class Found(NamedTuple):
    """Itemsets whose rows must change. The search fills these arrays from the front."""

    before: Array
    after: Array
    """The stored count on either side of the change, or 0 where the set is not stored."""
    extensions: Array
    """In a closed store, the highest count of a proper superset, if that reaches the floor."""
    amounts: Array
    """What the value of the set's stored row gains. A new row starts from 0."""
    item_starts: Array
    items: Array
    tid_starts: Array
    tids: Array
    """All TIDs of a new set, and those that came or went of a set that stays. A single item has none here."""


class Path(NamedTuple):
    """The covers of the itemsets from the root down to the one in hand, by depth."""

    rows: Array
    """The row of each bit."""
    words: Array
    bits: Array
    """A cover lists only its words that are not zero: word `words[depth, k]` is `bits[depth, k]`."""
    bounds: Array
    """Part `p` of a cover is at the `k` from `bounds[depth, p]` up to `bounds[depth, p + 1]`."""
    counts: Array
    """`counts[depth, p]` bits are set in part `p`."""


class Choices(NamedTuple):
    """The items that may extend a root, and how far the search has got with them, by depth."""

    items: Array
    columns: Array
    row_length: int
    options: Array
    cursors: Array
    ends: Array
    """The set at a depth is its parent plus one of the columns `options[depth, :ends[depth]]`. Those before
    `cursors[depth]` have had their turn. Depth 0 has every column, for the root to sift."""
    itemset: Array
    lengths: Array
    """The set at a depth is `itemset[:lengths[depth]]`."""


class Scratch(NamedTuple):
    """Working memory. The tally, the columns and all marks are all zero between uses."""

    tally: Array
    """`tally[item, p]` rows in part `p` of a cover hold the item."""
    seen: Array
    """The items that have a tally."""
    rows: Array
    column_of: Array
    """An item's column, counted back from the spare one."""
    item_marks: Array
    row_marks: Array
    tid_marks: Array


@kernel
def search(data: Rows, goal: Goal, roots: Array, found: Found) -> tuple[int, int, int]:
    """Search under each root until `found` is full.

    Returns the number of roots finished, of itemsets found under them, and of itemsets found in all.
    """
    items = len(data.list_starts)
    scratch = Scratch(
        np.zeros((items, 4), np.int32),
        np.zeros(items + 1, np.uint32),
        np.empty(len(data.states), np.uint32),
        np.zeros(items, np.uint32),
        np.zeros(items, np.uint8),
        np.zeros(len(data.states) // 64 + 1, np.uint64),
        np.zeros(data.tid_limit, np.uint8),
    )
    found.item_starts[0] = found.tid_starts[0] = size = ZERO
    for done, root in enumerate(roots):
        finished, reached = _search_root(data, goal, root, scratch, found, size)
        if not finished:
            return done, size, reached
        size = reached
    return len(roots), size, size


@helper
def _search_root(
    data: Rows, goal: Goal, root: int, scratch: Scratch, found: Found, size: int
) -> tuple[bool, int]:
    """Returns whether `found` had room for everything under this root, and its new size."""
    top = _lay_out(data, root, goal.afresh)
    if not goal.sizes_only:
        single = np.full(1, root, np.uint32)
        extensions, _ = _extensions(data, goal, top, ZERO, len(single), scratch)
        reached = _report(data, goal, top, ZERO, single, extensions, scratch, found, size)
        if reached < 0:
            return False, size
        size = reached
    if goal.max_length == 1 or not _viable(_parts(top.counts, ZERO), goal.floors[0]):
        return True, size

    path, choices = _prepare(data, goal, root, top, scratch)
    depth = fruitless = ZERO
    while depth >= 0:
        duplicate = _sift(data, goal, path, choices, depth, scratch)
        itemset = choices.itemset[: choices.lengths[depth]]
        if not duplicate:
            extensions, duplicate = _extensions(data, goal, path, depth, len(itemset), scratch)
            if len(itemset) > 1 and not duplicate:
                reached = _report(data, goal, path, depth, itemset, extensions, scratch, found, size)
                # Sets that are closed only in the mix of old and new rows can be far more than the rest.
                fruitless += goal.closed and reached == size
                if reached < 0 or fruitless > len(found.after):
                    return False, size
                size = reached
        depth = _advance(path, choices, depth if duplicate else depth + 1)
    return True, size


@inlined
def _sift(data: Rows, goal: Goal, path: Path, choices: Choices, depth: int, scratch: Scratch) -> bool:
    """Keep those of the parent's options that can extend the set at `depth`.

    For a closed store, an option that is in the whole cover joins the set. If it has had its turn, the
    closure was reached then: that is a duplicate, and True is returned.
    """
    cursor, counts = choices.cursors[depth], _parts(path.counts, depth)
    first = 0 if goal.closed else cursor
    end = choices.ends[depth] if choices.lengths[depth] < goal.max_length else first
    by_rows = 2 * choices.row_length * sum(counts) < path.bounds[depth, 3] * (end - first)
    seen = _tally(data, path, depth, KEPT_PART, scratch) if by_rows else ZERO
    floor = _floor(goal, choices.lengths[depth] + 1)
    taken = passed = 0
    duplicate = False
    for option in range(first, end):
        if option == cursor - 1:
            continue
        column = choices.options[depth, option]
        item = choices.items[column]
        shared = _parts(scratch.tally, item) if by_rows else _shared(path, depth, choices.columns, column)
        if goal.closed and shared == counts:
            duplicate = option < cursor
            if duplicate:
                break
            choices.itemset[choices.lengths[depth]] = item
            choices.lengths[depth] += 1
        elif _viable(shared, floor):
            choices.options[depth + 1, taken] = column
            taken += 1
            passed += option < cursor
    _clear(scratch, seen)
    choices.cursors[depth + 1], choices.ends[depth + 1] = passed, taken
    return duplicate


@inlined
def _advance(path: Path, choices: Choices, depth: int) -> int:
    """Take the next option at `depth`, or else nearer the root. Returns its depth, or -1 if none is left."""
    while depth > 0 and choices.cursors[depth] == choices.ends[depth]:
        depth -= 1
    if depth == 0:
        return -1
    column = choices.options[depth, choices.cursors[depth]]
    choices.cursors[depth] += 1
    choices.itemset[choices.lengths[depth - 1]] = choices.items[column]
    choices.lengths[depth] = choices.lengths[depth - 1] + 1
    _narrow(path, depth, choices.columns, column)
    return depth


@inlined
def _parts(counts: Array, at: int) -> tuple[Any, Any, Any]:
    return np.int64(counts[at, OLD_PART]), np.int64(counts[at, KEPT_PART]), np.int64(counts[at, NEW_PART])


@inlined
def _floor(goal: Goal, length: int) -> int:
    return goal.floors[min(max(length - 2, 0), len(goal.floors) - 1)]  # type: ignore[no-any-return]


@inlined
def _viable(counts: Counts, floor: int) -> bool:
    old, kept, new = counts
    return old + new > 0 and kept + max(old, new) >= floor


# A root's bit matrix


@helper
def _lay_out(data: Rows, root: int, afresh: bool) -> Path:
    """The path that holds only the root. Each part starts on a word of its own."""
    left = data.lists[data.list_starts[root] : data.list_starts[root] + data.list_lengths[root]]
    counts, bounds = np.zeros((1, 3), np.int64), np.zeros((1, 4), np.int64)
    rows, others = np.empty(len(left) + 3 * 64, np.uint32), np.empty(len(left), np.uint32)
    words, bits = np.empty((1, len(rows) // 64), np.uint32), np.empty((1, len(rows) // 64), np.uint64)
    for part, states in enumerate(
        (0, 0, 1 << KEPT | 1 << NEW) if afresh else (1 << KEPT, 1 << OLD, 1 << NEW)
    ):
        first = end = 64 * bounds[0, part]
        if states:
            passed = 0
            for row in left:
                if states >> data.states[row] & 1:
                    rows[np.uint64(end)] = row
                    end += 1
                else:
                    others[passed] = row
                    passed += 1
            left = others[:passed]
        counts[0, part], bounds[0, part + 1] = end - first, (end + 63) // 64
        rows[end : 64 * bounds[0, part + 1]] = 0
        for word in range(bounds[0, part], bounds[0, part + 1]):
            words[0, word] = word
            bits[0, word] = ~np.uint64(0) >> np.uint64(max(0, 64 * word + 64 - end))
    return Path(rows, words, bits, bounds, counts)


@helper
def _prepare(data: Rows, goal: Goal, root: int, top: Path, scratch: Scratch) -> tuple[Path, Choices]:
    """The root's columns, and room for the deepest path that they allow."""
    items, row_length = _candidates(data, goal, root, top, scratch)
    # Each step down adds an item and, from one closed set to the next, loses a row.
    depths = 1 + min(len(items), sum(_parts(top.counts, ZERO)) if goal.closed else goal.max_length)
    width = top.bounds[0, 3]
    words, bits = np.empty((depths, width), np.uint32), np.empty((depths, width), np.uint64)
    bounds, counts = np.zeros((depths, 4), np.int64), np.zeros((depths, 3), np.int64)
    for word in range(width):
        words[0, word], bits[0, word] = top.words[0, word], top.bits[0, word]
    for part in range(3):
        bounds[0, part + 1], counts[0, part] = top.bounds[0, part + 1], top.counts[0, part]

    choices = Choices(
        items,
        _columns(data, top, items, scratch),
        row_length,
        np.empty((depths + 1, len(items)), np.uint32),
        np.zeros(depths + 1, np.int64),
        np.zeros(depths + 1, np.int64),
        np.zeros(len(items) + 1, np.uint32),
        np.zeros(depths, np.int64),
    )
    for column in range(len(items)):
        choices.options[0, column] = column
    choices.ends[0], choices.itemset[0], choices.lengths[0] = len(items), root, 1
    return Path(top.rows, words, bits, bounds, counts), choices


@helper
def _candidates(data: Rows, goal: Goal, root: int, top: Path, scratch: Scratch) -> tuple[Array, int]:
    """The commoner items in the root's changed rows, rarest first; and those rows' mean length."""
    # History is read here only if it is small beside the changed rows, as for the items of a giant basket.
    history, changed_lines = top.counts[0, KEPT_PART], 0
    for row in top.rows[64 * top.bounds[0, OLD_PART] : 64 * top.bounds[0, 3] if history else 0]:
        changed_lines += data.item_starts[row + 1] - data.item_starts[row]
    with_history = ROW_COST * history < changed_lines
    seen = _tally(data, top, ZERO, KEPT_PART if with_history else OLD_PART, scratch)
    ranked = np.empty(seen, np.int64)
    taken = lines = 0
    for item in scratch.seen[:seen]:
        old, kept, new = _parts(scratch.tally, item)
        lines += old + new
        commoner = (data.list_lengths[item], np.int64(item)) > (data.list_lengths[root], root)
        if (
            commoner
            and _viable((old, kept if with_history else history, new), goal.floors[0])
            and data.pairs[pair_slot(root, item)] >= min(goal.floors[0], MANY)
        ):
            ranked[taken] = data.list_lengths[item] << 32 | item
            taken += 1
    _clear(scratch, seen)
    ranked[:taken].sort()
    return ranked[:taken].astype(np.uint32), lines // (top.counts[0, OLD_PART] + top.counts[0, NEW_PART])


@helper
def _columns(data: Rows, top: Path, items: Array, scratch: Scratch) -> Array:
    """For each item, which of the root's rows hold it.

    The items are commoner than the root, so all this takes at most one bit for each line of the data.
    The kept part is history. Few items are looked up there one by one; many, by reading its rows.
    """
    # The spare last column takes the bits of all other items, which saves a branch.
    columns = np.zeros((len(items) + 1, top.bounds[0, 3]), np.uint64)
    kept = top.counts[0, KEPT_PART]
    lookup_cost = 0
    for column, item in enumerate(items):
        scratch.column_of[item] = len(items) - column
        lookup_cost += kept if data.bitmap_of[item] >= 0 else data.list_lengths[item]
    for part in range(3):
        first = 64 * top.bounds[0, part]
        if len(items) == 0 or (part == KEPT_PART and lookup_cost < ROW_COST * kept):
            continue
        end = first + top.counts[0, part]
        for place in range(first, end):
            bit = ONE << np.uint64(place & 63)
            for at in range(*_lines(data, top.rows, place, end)):
                columns[np.uint64(len(items) - scratch.column_of[data.items[at]]), np.uint64(place >> 6)] |= (
                    bit
                )
    if lookup_cost < ROW_COST * kept:
        _look_up(data, top, items, columns, scratch.row_marks)
    for item in items:
        scratch.column_of[item] = 0
    return columns


@inlined
def _look_up(data: Rows, top: Path, items: Array, columns: Array, marks: Array) -> None:
    """Fill the kept part of each column, from the item's bitmap or else from its list."""
    first = 64 * top.bounds[0, KEPT_PART]
    kept = top.rows[first : first + top.counts[0, KEPT_PART]]
    marked = False
    for column, item in enumerate(items):
        if data.bitmap_of[item] >= 0:
            bitmap = data.bitmaps[data.bitmap_of[item]]
            for word in range(top.bounds[0, KEPT_PART], top.bounds[0, KEPT_PART + 1]):
                bits = np.uint64(0)
                for place in range(64):
                    bits |= _bit(bitmap, top.rows[np.uint64(64 * word + place)]) << np.uint64(place)
                columns[column, word] = bits
            continue
        if not marked:
            marked = True
            for row in kept:
                marks[row >> 6] |= ONE << np.uint64(row & 63)
        place = 0
        for row in data.lists[data.list_starts[item] : data.list_starts[item] + data.list_lengths[item]]:
            if _bit(marks, row):
                while kept[place] < row:
                    place += 1
                columns[column, (first + place) >> 6] |= ONE << np.uint64(place & 63)
    if marked:
        for row in kept:
            marks[row >> 6] = 0


@inlined
def _bit(bitmap: Array, row: int) -> Any:
    return bitmap[np.uint64(row >> 6)] >> np.uint64(row & 63) & ONE


# Covers


@inlined
def _narrow(path: Path, depth: int, columns: Array, column: int) -> None:
    """Make the cover at `depth` from its parent's and one column."""
    end = 0
    for part in range(3):
        count = 0
        for at in range(np.uint64(path.bounds[depth - 1, part]), np.uint64(path.bounds[depth - 1, part + 1])):
            word = path.words[depth - 1, at]
            bits = path.bits[depth - 1, at] & columns[column, word]
            path.words[depth, np.uint64(end)], path.bits[depth, np.uint64(end)] = word, bits
            end += bits != 0
            count += ones(bits)
        path.bounds[depth, part + 1], path.counts[depth, part] = end, count


@inlined
def _shared(path: Path, depth: int, columns: Array, column: int) -> tuple[int, int, int]:
    """A cover's rows that hold a column's item. History is not counted if no changed row does."""
    old, new = (
        _overlap(path, depth, OLD_PART, columns, column),
        _overlap(path, depth, NEW_PART, columns, column),
    )
    return old, _overlap(path, depth, KEPT_PART, columns, column) if old + new else 0, new


@inlined
def _overlap(path: Path, depth: int, part: int, columns: Array, column: int) -> int:
    count = 0
    for at in range(np.uint64(path.bounds[depth, part]), np.uint64(path.bounds[depth, part + 1])):
        count += ones(path.bits[depth, at] & columns[column, path.words[depth, at]])
    return count


@inlined
def _list_rows(path: Path, depth: int, part: int, rows: Array, end: int) -> int:
    """Append the rows in one part of a cover, and return the new end."""
    for at in range(path.bounds[depth, part], path.bounds[depth, part + 1]):
        bits = path.bits[depth, at]
        while bits:
            rows[np.uint64(end)] = path.rows[
                np.uint64(64 * path.words[depth, at] + ones(~bits & (bits - ONE)))
            ]
            bits &= bits - ONE
            end += 1
    return end


@inlined
def _lines(data: Rows, rows: Array, at: int, end: int) -> tuple[Any, Any]:
    """Where the items of `rows[at]` lie. Rows are scattered, so the next ones are sent for early."""
    prefetch(data.item_starts, rows[min(at + 16, end - 1)])
    prefetch(data.items, data.item_starts[rows[min(at + 8, end - 1)]])
    prefetch(data.items, data.item_starts[rows[min(at + 8, end - 1)] + 1])
    return np.uint64(data.item_starts[rows[at]]), np.uint64(data.item_starts[rows[at] + 1])


@inlined
def _tally(data: Rows, path: Path, depth: int, first_part: int, scratch: Scratch) -> int:
    """Count every item in a cover's rows, from one part on. Returns how many items were seen."""
    seen = ZERO
    for part in range(first_part, 3):
        end = _list_rows(path, depth, part, scratch.rows, ZERO)
        for at in range(end):
            for line in range(*_lines(data, scratch.rows, at, end)):
                item = data.items[line]
                scratch.seen[np.uint64(seen)] = item
                seen += 1 - scratch.tally[item, SEEN]
                scratch.tally[item, SEEN] = 1
                scratch.tally[item, np.uint64(part)] += 1
    return seen


@inlined
def _clear(scratch: Scratch, seen: int) -> None:
    for at in range(seen):
        for part in range(4):
            scratch.tally[scratch.seen[at], part] = 0


@inlined
def _extensions(
    data: Rows, goal: Goal, path: Path, depth: int, length: int, scratch: Scratch
) -> tuple[tuple[int, int], bool]:
    """For a closed store: the highest count of the set plus one item, before and after the change; and
    whether the set falls short of its closure.

    Any item may be that one: after a delete, a set can lose its closedness to an item in no changed row.
    """
    old, kept, new = _parts(path.counts, depth)
    if not (goal.closed and _viable((old, kept, new), goal.floors[0])):
        return (ZERO, ZERO), False
    seen = _tally(data, path, depth, KEPT_PART, scratch)
    before = after = everywhere = ZERO
    for at in range(seen):
        item = scratch.seen[at]
        was = scratch.tally[item, OLD_PART] + scratch.tally[item, KEPT_PART]
        now = scratch.tally[item, KEPT_PART] + scratch.tally[item, NEW_PART]
        own = was == old + kept and now == kept + new
        everywhere += own
        if not own:
            before, after = max(before, was), max(after, now)
    _clear(scratch, seen)
    if everywhere > length:
        return (old + kept, kept + new), True
    return (before, after), False


# Results


@inlined
def _report(
    data: Rows,
    goal: Goal,
    path: Path,
    depth: int,
    itemset: Array,
    extensions: tuple[int, int],
    scratch: Scratch,
    found: Found,
    size: int,
) -> int:
    """Add the itemset to `found` if its stored row must change. Returns the new size, or -1 if it is full."""
    old, kept, new = _parts(path.counts, depth)
    before, after, floor = old + kept, kept + new, _floor(goal, len(itemset))
    if len(itemset) > 1:
        before *= before >= floor and before > extensions[0]
        after *= after >= floor and after > extensions[1]
    if before == after == 0:
        return size
    first_item, first_tid = found.item_starts[size], found.tid_starts[size]
    if size == len(found.after) or (first_item + len(itemset) > len(found.items) and not goal.sizes_only):
        return -1

    end, amount = first_tid, ZERO
    if after and not goal.sizes_only:
        if len(data.amounts):
            amount = _amount(data, path, depth, NEW_PART, itemset, scratch)
            if before:
                amount -= _amount(data, path, depth, OLD_PART, itemset, scratch)
            else:
                amount += _amount(data, path, depth, KEPT_PART, itemset, scratch)
        if before:
            if first_tid + old + new > len(found.tids):
                return -1
            end = _list_tids(data, path, depth, OLD_PART, found.tids, first_tid)
            end = _drop_pairs(found.tids, first_tid, end, scratch.tid_marks)
            same_extensions = extensions[0] == extensions[1] or max(extensions) < floor
            if end == first_tid and amount == 0 and same_extensions:
                return size
        elif len(itemset) > 1:
            if first_tid + after > len(found.tids):
                return -1
            end = _list_tids(data, path, depth, KEPT_PART, found.tids, first_tid)

    found.before[size], found.after[size], found.amounts[size] = before, after, amount
    found.extensions[size] = extensions[1] if extensions[1] >= floor else 0
    for at in range(0 if goal.sizes_only else len(itemset)):
        found.items[first_item + at] = itemset[at]
    found.item_starts[size + 1] = first_item + len(itemset)
    found.tid_starts[size + 1] = end if len(itemset) > 1 else first_tid
    return size + 1


@inlined
def _amount(data: Rows, path: Path, depth: int, part: int, itemset: Array, scratch: Scratch) -> int:
    """The amounts of the itemset's items, summed over one part of its cover."""
    end, total = _list_rows(path, depth, part, scratch.rows, ZERO), ZERO
    for item in itemset:
        scratch.item_marks[item] = 1
    for at in range(end):
        for line in range(*_lines(data, scratch.rows, at, end)):
            total += data.amounts[line] * scratch.item_marks[data.items[line]]
    for item in itemset:
        scratch.item_marks[item] = 0
    return total


@inlined
def _list_tids(data: Rows, path: Path, depth: int, part: int, tids: Array, first: int) -> int:
    """List the TIDs of one part of a cover and of its new part, and return where they end."""
    end = _list_rows(path, depth, NEW_PART, tids, _list_rows(path, depth, part, tids, first))
    for at in range(np.uint64(first), np.uint64(end)):
        tids[at] = data.tids[tids[at]]
    return end


@inlined
def _drop_pairs(tids: Array, first: int, end: int, marks: Array) -> int:
    """An edited basket whose old and new versions both hold the set has neither come nor gone."""
    for at in range(first, end):
        marks[tids[at]] ^= 1
    for at in range(first, end):
        tid = tids[first] = tids[at]
        first += marks[tid]
        marks[tid] = 0
    return first
