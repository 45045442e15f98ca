"""The connection."""

import psycopg
import pytest

import incdb
from incdb.admin import schema, verify
from incdb.load.table import Table
from incdb.refresh import fold


@pytest.mark.parametrize("password", ["p@ssword", "pa/ssword", "pa%zzssword"])
def test_a_url_whose_password_is_not_escaped_is_refused_without_quoting_it(password):
    with pytest.raises(incdb.UsageError, match="percent-encoded") as refusal:
        incdb.connect(f"postgresql://shop:{password}@localhost/shop")
    assert "ssword" not in str(refusal.value).replace("password", "")


def test_sqlalchemys_spelling_and_an_escaped_password_are_taken():
    assert incdb.connect("postgresql+psycopg://shop:p%40ss@localhost/shop").db.url.startswith("postgresql://")


@pytest.mark.parametrize(
    ("owner", "step", "job"),
    [
        (Table, "copy", lambda model, file: model.load(file)),
        (fold.Fold, "reshape", lambda model, file: model.set(min_count=2)),
        (schema, "migrate", lambda model, file: model.upgrade()),
        (verify, "_check_store", lambda model, file: model.verify()),
    ],
)
def test_long_work_is_free_of_the_roles_timeouts(model, tmp_path, monkeypatch, owner, step, job):
    file = tmp_path / "sales.dat"
    file.write_text("1 2\n")
    model.load(file)
    file.write_text("1 3\n")
    timeouts = (
        "FROM pg_settings WHERE name ~ '^(statement|lock|transaction|idle_in_transaction_session)_timeout'"
    )
    model.db.execute(f"SELECT set_config(name, '1h', false) {timeouts}")
    seen, original = set(), getattr(owner, step)

    def watched(*args, **options):
        seen.update(row.setting for row in model.db.execute(f"SELECT setting {timeouts}"))
        return original(*args, **options)

    monkeypatch.setattr(owner, step, watched)
    job(model, file)
    assert seen == ({"0", "40"} if step == "migrate" else {"0"})  # An upgrade sets its own short lock wait.


def test_a_savepoint_is_undone_by_an_exception_or_when_it_is_not_kept(model):
    db = model.db
    with db.transaction():
        db.execute("CREATE TEMP TABLE seen (n int) ON COMMIT DROP")
        with db.savepoint():
            db.execute("INSERT INTO seen VALUES (1)")
            with pytest.raises(psycopg.DataError), db.savepoint():
                db.execute("INSERT INTO seen VALUES (2); SELECT 1 / 0")
            with db.savepoint(keep=False):
                db.execute("INSERT INTO seen VALUES (3)")
        assert db.execute("TABLE seen").fetchall() == [(1,)]
