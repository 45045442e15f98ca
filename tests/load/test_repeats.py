"""Loading again: no sale is doubled or lost, and the same command changes nothing the second time."""

import random
from contextlib import suppress

import pytest

from incdb import Error


def baskets(shop):
    return {key: "".join(items) for key, items in shop.execute("SELECT basket, items FROM incdb.baskets")}


def contents(shop):
    return sorted(baskets(shop).values())


def everything(shop):
    return [
        shop.execute(f"SELECT t::text FROM {t} t ORDER BY 1").fetchall() for t in ("sales", "sales_loads")
    ]


@pytest.mark.parametrize(
    ("repeats", "expected"),
    [
        ("replace", {"1": "c", "2": "a", "3": "d"}),
        ("extend", {"1": "abc", "2": "a", "3": "d"}),
        ("apart", {"1": "ab", "2": "a", "1 (load 2)": "c", "3 (load 2)": "d"}),
    ],
)
def test_repeated_keys_are_refused_until_the_user_says_what_they_mean(model, shop, file, repeats, expected):
    files = file("1.csv", "receipt,item / 1,a / 1,b / 2,a"), file("2.csv", "ITEM,Receipt / c,1 / d,3")
    with pytest.raises(Error, match=r"2.csv repeats baskets of .*1.csv, such as '1'.*--repeats"):
        model.load(*files)
    for _ in range(3):
        model.load(*files, repeats=repeats)
        assert baskets(shop) == expected


def test_a_correction_replaces_its_own_file_and_no_namesake(model, shop, file):
    north, south = file("north/sales.dat", "a b / c / d e"), file("south/sales.dat", "x y / z")
    model.load(north, south)
    file("north/sales.dat", "a b / f / d e")
    with pytest.raises(Error, match=r"north/sales.dat looks like another version.*--repeats replace"):
        model.load(north, south)
    model.load(north, repeats="replace")
    assert contents(shop) == ["ab", "de", "f", "xy", "z"]

    file("north/sales.dat", "a b / c / d e")
    assert model.load(north).files == []
    model.load(north, repeats="replace")
    assert contents(shop) == ["ab", "c", "de", "xy", "z"]


def test_a_file_that_has_grown_asks_and_one_that_is_overwritten_appends(model, shop, file):
    model.load(file("log.dat", "a b / c"))
    grown = file("log.dat", "a b / c / d")
    with pytest.raises(Error, match="--repeats extend"):
        model.load(grown)
    model.load(grown, repeats="extend")
    model.load(file("log.dat", "e"))
    assert contents(shop) == ["ab", "c", "d", "e"]

    with pytest.raises(Error, match="another version"):  # The same bytes, read in another way.
        model.load(file("log.dat", "e"), split="e")
    many = " / ".join(f"a {number}" for number in range(12))
    model.load(file("monday.dat", many))
    with pytest.raises(Error, match=r"another version of .*monday.dat"):
        model.load(file("monday-fixed.dat", many.replace("a 3", "b 3")))


def test_a_file_with_keys_keeps_its_lines_once_and_its_mark(model, shop, file):
    def lines():
        return [line for (line,) in shop.execute("SELECT receipt || item FROM sales ORDER BY 1")]

    model.load(
        file("1.csv", "receipt,item / 1,a"), file("2.csv", "receipt,item / 1,b / 2,b"), repeats="apart"
    )
    assert model.load(file("2.csv", "receipt,item / 1,b / 2,b / 2,c"), repeats="extend").lines == 1
    corrected = file("2.csv", "receipt,item / 1,d / 2,b / 2,c")
    with pytest.raises(Error, match="--repeats replace"):
        model.load(corrected, repeats="extend")
    model.load(corrected, repeats="replace")
    assert lines() == ["1 (load 2)d", "1a", "2 (load 2)b", "2 (load 2)c"]


class Rules:
    """docs/files.md, for files that are told apart by a serial number rather than by their baskets."""

    def __init__(self, keyed):
        self.keyed = keyed
        self.seen = []
        self.sales = {}
        """By key if there are keys, and else by the file's serial number and the basket's place in it."""
        self.last_at = {}

    def load(self, files, replace):
        """False, with no change, if the load is to be refused."""
        seen, sales, last_at = list(self.seen), dict(self.sales), dict(self.last_at)
        last_at |= {name: serial for name, (serial, content) in files.items() if content in seen}
        kept = {serial for serial, content in files.values() if content in seen}
        for name, (serial, content) in sorted(files.items()):
            if content in seen:
                continue
            new = content if self.keyed else {(serial, key): items for key, items in content.items()}
            if self.keyed:
                old = sales.keys() & new.keys()
            else:
                overwritten = last_at.get(name) if replace and last_at.get(name) not in kept else None
                old = {key for key in sales if key[0] == serial} or {k for k in sales if k[0] == overwritten}
            if old and not replace:
                return False
            sales = {key: items for key, items in sales.items() if key not in old} | new
            seen.append(content)
            last_at = {path: other for path, other in last_at.items() if other != serial} | {name: serial}
        self.seen, self.sales, self.last_at = seen, sales, last_at
        return True


@pytest.mark.parametrize(("keyed", "seed"), [(False, 10), (True, 2)])
def test_any_sequence_of_files_follows_the_documented_rules(model, shop, tmp_path, keyed, seed):
    generator, rules, files, serials = random.Random(seed), Rules(keyed), {}, iter(range(1000))
    names = [f"{folder}/{stem}.{'csv' if keyed else 'dat'}" for folder in "ns" for stem in "abc"]
    for folder in "ns":
        (tmp_path / folder).mkdir()

    def basket():
        return sorted([generator.choice("abc"), f"i{generator.randrange(10**9)}"])

    def write(name):
        content = files[name][1]
        pairs = (f"{key},{item}" for key, items in content.items() for item in items)
        (tmp_path / name).write_text(
            "\n".join(["receipt,item", *pairs] if keyed else map(" ".join, content.values()))
        )

    def load(replace):
        with suppress(Error):
            model.load(*(tmp_path / name for name in sorted(files)), repeats="replace" if replace else None)
            return True
        return False

    for step in range(24):
        action = generator.choice(["add", "add", "correct", "correct", "rename", "reload"]) if step else "add"
        name, other = generator.choice(names), generator.choice(sorted(files) or names)
        if action == "add":
            first = generator.randrange(30)
            files[name] = next(serials), {first + place: basket() for place in range(4)}
        elif action == "correct":
            name, (serial, content) = other, files[other]
            files[name] = serial, content | {generator.choice(list(content)): basket()}
        elif action == "rename":
            files[name] = files.pop(other)
        if action != "reload":
            write(name)

        before, replace = step and everything(shop), generator.random() < 0.3
        if not rules.load(files, replace):
            assert not load(replace)
            assert everything(shop) == before
            replace = True
            assert rules.load(files, replace)
        assert load(replace)
        assert contents(shop) == sorted(map("".join, rules.sales.values()))
        before = everything(shop)
        assert load(replace)
        assert everything(shop) == before


def test_a_wrong_first_load_is_redone_unless_that_would_lose_sales(model, shop, file):
    first = file("1.csv", "receipt,customer,item / 1,x,a / 2,x,b / 2,x,c")
    second = file("2.csv", "receipt,customer,item / 3,y,a")
    model.load(first, second)
    with pytest.raises(Error, match="--redo"):
        model.load(first, second, basket="customer")
    with pytest.raises(Error, match=r"discard the sales of .*2.csv"):
        model.load(first, basket="customer", redo=True)
    with pytest.raises(Error, match="no column 'shopper'"):
        model.load(first, second, basket="shopper", redo=True)
    model.create_view("best")
    assert baskets(shop) == {"1": "a", "2": "bc", "3": "a"}
    model.load(first, second, basket="customer", redo=True)
    assert baskets(shop) == {"x": "abc", "y": "a"}
    assert [view.name for view in model.views()] == ["best"]
    assert model.verify() == []
