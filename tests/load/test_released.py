"""What release 0.1.0 loaded is still known. These digests and tables are as it wrote them."""

from datetime import datetime

import pytest

from incdb import Error
from tests.load.makers import parquet, workbook

FILES = [
    (
        "a.csv",
        "Receipt,Item,Note,\n1, the\u0301 ,x,\n\n,,y,\n2,,,\nReceipt,Item,Note,\n2,7,,\n",
        {"basket": ["Receipt"], "item": "Item"},
        "08859661f5cf9092",
    ),
    ("a.dat", "38 39 47 \n\n39 48\n", {}, "8e7ed5037c9309f7"),
    ("a.csv", "501,tea,milk\n502,tea,\n503\n", {"layout": "baskets", "basket": ["1"]}, "60cc2433db40e914"),
    ("a.csv", "tea,milk\n1,1\n0,0\n1,0\n", {}, "5785e4aa2ef6b292"),
    (
        "a.xlsx",
        workbook(S=[["receipt", "item", "at"], [1, 7.0, datetime(2025, 1, 2)], [1, True, 0.5]]),
        {},
        "ef81e23e33f8356c",
    ),
    (
        "a.parquet",
        parquet(receipt=[1.0, 2.0], items=[["a", "b"], []], at=[datetime(2025, 1, 2)] * 2),
        {},
        "cbbd27f6abd0e8e4",
    ),
    (
        "a.parquet",
        parquet(int96=True, receipt=[1], item=[b"a"], at=[datetime(2025, 1, 2, 3)]),
        {},
        "c23e2a343005241d",
    ),
]
TABLES = r"""
CREATE TABLE sales (basket int8, item text, load_id integer);
CREATE INDEX ON sales (basket);
COMMENT ON TABLE sales IS
    'Sales from files. incdb load writes only to tables whose comment starts like this.';
INSERT INTO sales VALUES (1, '38', 1), (1, '39', 1), (1, '47', 1), (2, '39', 1), (2, '48', 1);
CREATE TABLE sales_loads (
    load_id integer PRIMARY KEY, file text NOT NULL, loaded_at timestamptz NOT NULL DEFAULT now(),
    lines bigint NOT NULL, digest bytea NOT NULL, repeats text, options jsonb NOT NULL
);
COMMENT ON TABLE sales_loads IS 'The files that incdb load has loaded.';
INSERT INTO sales_loads VALUES (
    1, 'a.dat', '2025-03-03', 5, '\x8e7ed5037c9309f71087bd3f404b9a87b3843a88892f52601be669fa769e56e6', NULL,
    '{"item": null, "dates": null, "basket": [], "layout": "baskets", "decimal": null, "first_item": null}'
);
"""


@pytest.mark.parametrize(("name", "content", "options", "digest"), FILES, ids=range(len(FILES)))
def test_a_file_has_the_digest_that_it_had(stage, name, content, options, digest):
    staged = stage(content, name=name, **options)
    assert staged.digest.hex().startswith(digest)


def test_a_file_in_the_old_record_is_skipped_and_its_correction_is_noticed(
    model, shop, file, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shop.execute(TABLES)
    assert model.load(file("copy.dat", "38 39 47 / 39 48")).files == []
    corrected = file("a.dat", "38 39 47 / 39 49")
    with pytest.raises(Error, match="--repeats replace"):
        model.load(corrected)
    model.load(corrected, repeats="replace")
    assert shop.execute("SELECT string_agg(item, ' ' ORDER BY item) FROM sales").fetchone() == (
        "38 39 39 47 49",
    )


def test_a_file_in_the_old_record_can_be_redone_but_not_left_out(model, shop, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop.execute(TABLES)
    with pytest.raises(Error, match=r"discard the sales of a\.dat"):
        model.load(file("a.dat", "50 51"), redo=True)
    assert model.load(file("a.dat", "38 39 47 / 39 48"), redo=True).refresh.baskets == 2
