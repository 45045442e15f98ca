"""Small shops with planted habits, for the tests of suggestions."""

import incdb


def plant(model, shop, text, categories=None, prices=None, **options):
    """A model of baskets written as for `oracle.parse`, where `ab:7` was bought by customer 7.

    `categories` gives items their shelf and aisle. Returns the baskets in the oracle's shape.
    """
    words = [word.partition(":") for word in text.split()]
    shop.execute("CREATE TABLE sales (basket int, item text, customer text, price numeric)")
    with shop.cursor().copy("COPY sales FROM STDIN") as copy:
        for key, (items, _, customer) in enumerate(words, 1):
            for item in items:
                copy.write_row((key, item, customer or None, (prices or {}).get(item, 1)))
    if categories:
        shop.execute("CREATE TABLE products (item text, shelf text, aisle text)")
        rows = [(item, *names) for item, names in categories.items()]
        shop.cursor().executemany("INSERT INTO products VALUES (%s, %s, %s)", rows)
        options["categories"] = "products(item, shelf, aisle)"
    if prices:
        options["value"] = "price"
    if ":" in text:
        options["customer"] = "customer"
    model.attach("sales", basket="basket", item="item", **options)
    return {key: set(items) for key, (items, _, _) in enumerate(words, 1)}


def bought_by(customers, items):
    """A basket of these items for each of the customers."""
    return "".join(f"{items}:{customer} " for customer in customers)


def figures(baskets, left, right):
    """The count, confidence and lift of the rule from any item of `left` to any item of `right`."""
    a, c = ({key for key, items in baskets.items() if items & set(side)} for side in (left, right))
    return len(a & c), len(a & c) / len(a), len(a & c) * len(baskets) / (len(a) * len(c))


def plain_reader(model, role):
    """The model as a role sees it that has no --baskets grant."""
    reader = role("reader")
    model.grant(reader.name)
    return incdb.connect(reader.url)
