"""The soak: sales, questions and migrations go on, while workers are killed or frozen and the server crashes.

    python -m tests.soak [--seed N] [--kills N] [--freezes N] [--crashes N]

The seed fixes every choice, but not the timing. The run ends by comparing the model with pyfim's result.
"""

import argparse
import logging
import random
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack

import psycopg

import incdb
from tests.processes import Process, eventually
from tests.servers import throwaway_server

CHECKOUTS, WORKERS = 8, 2
BASKETS_PER_CHECKOUT = 400
ITEMS = [f"item {number}" for number in range(60)]
POPULARITY = [1 / (rank + 2) for rank in range(len(ITEMS))]
SETTINGS = [{"min_count": 4}, {"min_count": 9}, {"min_support": 0.002}, {"keep": "closed"}, {"keep": "all"}]
MIGRATIONS = [
    "ALTER TABLE sales ADD IF NOT EXISTS note text",
    "ALTER TABLE sales DROP IF EXISTS note",
    "ALTER TABLE sales ALTER item SET DEFAULT 'item 0'",
    "ALTER TABLE sales ALTER item TYPE varchar",
    "ALTER TABLE sales ALTER item TYPE text",
]

# One statement, so one snapshot. Each column is true of any whole model, and false of most half-written ones.
WHOLE = """
    SELECT s.baskets > 0 AS has_baskets,
        s.baskets = (SELECT count(*) FROM incdb.baskets) AS baskets_tally,
        s.itemsets = (SELECT count(*) FROM incdb.complete_itemsets) AS itemsets_tally,
        (SELECT sum(count) FROM incdb.complete_itemsets WHERE cardinality(items) = 1)
            = (SELECT sum(cardinality(items)) FROM incdb.baskets) AS lines_tally,
        incdb.count_of(%(pair)s) = (SELECT count(*) FROM incdb.baskets WHERE items @> %(pair)s) AS pair_count,
        EXISTS (SELECT FROM incdb.rules(0.02)) AS has_rules
    FROM incdb.status AS s
"""


class Soak:
    def __init__(self, server, seed):
        self.server, self.seed, self.random = server, seed, random.Random(seed)
        self.tally, self.faults, self.lock = Counter(), [], threading.Lock()
        self.closing = threading.Event()
        # Odd while the server is down. A crash excuses an error only if it came after the connection.
        self.epoch = 0
        self.workers = []
        # Keeps migrations and slow sales apart, so that every long wait is incdb's doing.
        self.slow_work = threading.Lock()
        self.freezes = 0
        """Odd while a worker is frozen."""
        self.longest_wait = {"with no worker frozen": 0.0, "behind a frozen worker": 0.0}

    def run(self, kills, freezes, crashes, mine):
        """Return the faults seen. `mine(baskets, floor)` gives the counts to end with."""
        self.open_shop()
        events = ["kill"] * kills + ["freeze"] * freezes + ["crash"] * crashes + ["drop"] * crashes
        self.random.shuffle(events)
        with ExitStack() as self.stack:
            self.workers = [self.start_worker() for _ in range(WORKERS)]
            self.stack.callback(self.close_shop)
            self.threads = [self.keep_doing("sales", self.sell, checkout) for checkout in range(CHECKOUTS)]
            self.threads += [self.keep_doing("reads", self.read), self.keep_doing("chores", self.do_chore)]
            self.threads.append(self.keep_doing("migrations", self.migrate))
            for event in events:
                getattr(self, event)()
            self.close_shop()
            self.compare(mine)
            for worker in self.workers:
                worker.await_notice("Watching")
                if code := worker.end(signal.SIGTERM):
                    self.faults.append(f"A worker ended with {code} on SIGTERM: {worker.err}")
        return self.faults

    def open_shop(self):
        with self.connect() as shop, incdb.connect(self.server.url) as model:
            shop.execute("CREATE TABLE sales (basket int, item text); CREATE INDEX ON sales (basket)")
            with shop.cursor().copy("COPY sales (basket, item) FROM STDIN") as copy:
                for basket in range(CHECKOUTS * BASKETS_PER_CHECKOUT):
                    for item in cart(self.random):
                        copy.write_row((basket, item))
            model.attach("sales", basket="basket", item="item", **SETTINGS[0])

    def close_shop(self):
        self.closing.set()
        for thread in self.threads:
            thread.join()

    def connect(self):
        return psycopg.connect(self.server.url, autocommit=True)

    def count(self, what):
        with self.lock:
            self.tally[what] += 1

    def keep_doing(self, what, job, *arguments):
        def loop():
            choices = random.Random(f"{self.seed} {what} {arguments}")
            while not self.closing.wait(0.05):
                if (epoch := self.epoch) % 2:
                    continue
                try:
                    with self.connect() as connection:
                        while not self.closing.is_set():
                            job(connection, choices, *arguments)
                            self.count(what)
                except (psycopg.OperationalError, incdb.ConnectionLost) as error:
                    if self.epoch == epoch:
                        self.faults.append(f"One of the {what} failed: {error!r}")
                    else:
                        self.count(f"{what} cut off by a crash")
                except Exception as error:
                    self.faults.append(f"One of the {what} failed: {error!r}")

        thread = threading.Thread(target=loop)
        thread.start()
        return thread

    def sell(self, shop, choices, checkout):
        """Each checkout has its own baskets, so any conflict between two of them would be incdb's doing."""
        basket, other = (checkout + CHECKOUTS * choices.randrange(BASKETS_PER_CHECKOUT) for _ in range(2))
        kind = choices.choice(
            ["sell", "sell", "copy", "serializable", "edit", "move", "void", "undo", "slow"]
        )
        with shop.transaction(force_rollback=kind == "undo"):
            self.wait_for_the_table(shop)
            if kind == "serializable":
                shop.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
                shop.execute("INSERT INTO sales VALUES (%s, %s)", [basket, cart(choices)[0]])
            elif kind == "edit":
                old, new = choices.choices(ITEMS, POPULARITY, k=2)
                shop.execute("UPDATE sales SET item = %s WHERE basket = %s AND item = %s", [new, basket, old])
            elif kind == "move":
                shop.execute(
                    "UPDATE sales SET basket = %s WHERE basket = %s AND item < 'item 2'", [other, basket]
                )
            else:
                shop.execute("DELETE FROM sales WHERE basket = %s", [basket])
                if kind == "copy":
                    with shop.cursor().copy("COPY sales (basket, item) FROM STDIN") as copy:
                        for item in cart(choices):
                            copy.write_row((basket, item))
                elif kind != "void":
                    shop.execute("INSERT INTO sales SELECT %s, unnest(%s::text[])", [basket, cart(choices)])
                if kind == "slow" and self.slow_work.acquire(blocking=False):
                    time.sleep(choices.uniform(0, 0.3))
                    self.slow_work.release()
        time.sleep(choices.uniform(0, 0.08))

    def wait_for_the_table(self, shop):
        freezes, started = self.freezes, time.monotonic()
        shop.execute("LOCK sales IN ROW EXCLUSIVE MODE")
        waited, frozen = time.monotonic() - started, freezes % 2 or freezes != self.freezes
        when = "behind a frozen worker" if frozen else "with no worker frozen"
        with self.lock:
            self.longest_wait[when] = max(self.longest_wait[when], waited)

    def migrate(self, shop, choices):
        with self.slow_work:
            shop.execute(choices.choice(MIGRATIONS))
        self.closing.wait(choices.uniform(0, 1.5))

    def read(self, connection, choices):
        with connection.transaction():
            connection.execute("SET LOCAL lock_timeout = 1")
            cursor = connection.execute(WHOLE, {"pair": choices.sample(ITEMS[:12], 2)})
        broken = [column.name for column, holds in zip(cursor.description, *cursor, strict=True) if not holds]
        assert not broken, broken
        time.sleep(0.15)

    def do_chore(self, _, choices):
        """Verify first, since a full comparison or a new floor would cover up an earlier fault."""
        with incdb.connect(self.server.url) as model:
            try:
                differences = model.verify()
            except incdb.Error as error:
                if "until the next refresh" not in str(error):
                    raise
                return
            assert not differences, differences
            chore = choices.choice(["refresh", "refresh", "full", "set", "set"])
            if chore == "set":
                model.set(**choices.choice(SETTINGS))
            else:
                model.refresh(full=chore == "full")
        self.closing.wait(3)

    def start_worker(self):
        return self.stack.enter_context(Process(self.server.url, "watch"))

    def catch_worker(self, phase):
        """Suspend a worker in that phase. It has refreshed before, so this is not its start-up."""
        with self.connect() as connection:
            for worker in self.workers:
                worker.check_running()
            return eventually(
                lambda: next((w for w in self.workers if w.out and w.freeze_in(phase, connection)), None),
                pause=self.random.uniform(0.002, 0.02),
            )

    def kill(self):
        phase = self.random.choice(["turn", "log", "writing", "writing", None])
        if phase:
            worker = self.catch_worker(phase)
        else:
            worker = self.random.choice(self.workers)
            time.sleep(self.random.uniform(0, 1))
        with self.connect() as connection:
            locks = worker.locks(connection)
        worker.check_running()
        worker.end(signal.SIGKILL)
        self.workers[self.workers.index(worker)] = self.start_worker()
        self.count("kills")
        if "turn" in locks:
            self.count("kills inside a refresh")
        if "tally" in locks:
            self.count("kills with itemsets being written")

    def freeze(self):
        """The worker stays frozen until the server has taken the source from it, if it had that."""
        worker = self.catch_worker(self.random.choice(["reading", "reading", "writing"]))
        self.freezes += 1
        with self.connect() as connection:
            if "sales" in worker.locks(connection):
                self.count("freezes with the source held")
            eventually(lambda: "sales" not in worker.locks(connection))
            self.migrate(connection, self.random)
        worker.process.send_signal(signal.SIGCONT)
        self.freezes += 1
        self.count("freezes")

    def drop(self):
        worker = self.catch_worker("turn")
        with self.connect() as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s",
                [worker.name],
            )
        worker.process.send_signal(signal.SIGCONT)
        self.count("dropped connections")

    def crash(self):
        for worker in self.workers:
            worker.await_notice("Watching")  # One that has never connected gives up.
        worker = self.catch_worker(self.random.choice(["turn", "writing"]))
        self.epoch += 1
        worker.process.send_signal(signal.SIGCONT)
        self.server.crash()
        self.server.start()
        self.epoch += 1
        self.count("server crashes")

    def compare(self, mine):
        """The workers alone must bring the model up to date."""
        with self.connect() as shop, incdb.connect(self.server.url) as model:
            eventually(lambda: shop.execute("SELECT pending = 0 FROM incdb.status").fetchone()[0])
            baskets = dict(shop.execute("SELECT basket, array_agg(DISTINCT item) FROM sales GROUP BY basket"))
            due = mine(baskets, model.status().min_count)
            found = shop.execute("SELECT items, count FROM incdb.frequent_itemsets").fetchall()
            wrong = due.items() ^ {(tuple(items), count) for items, count in found}
            self.faults += [
                f"The model and the peer disagree on {itemset}." for itemset in sorted(wrong)[:20]
            ]
            self.faults += model.verify()
            self.tally["itemsets compared"] = len(due)


def cart(choices):
    return choices.choices(ITEMS, POPULARITY, k=choices.randint(1, 8))


def main():
    import fim

    def pyfim(baskets, floor):
        # pyfim leaves out what is in every basket, unless one basket is empty.
        found = fim.eclat([*baskets.values(), []], supp=-floor, report="a")
        return {tuple(sorted(items)): count for items, count in found}

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option, default in (("--seed", 1), ("--kills", 200), ("--freezes", 20), ("--crashes", 10)):
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()
    logging.getLogger("psycopg").setLevel(logging.ERROR)  # It remarks on rollbacks that a crash cut off.
    started = time.monotonic()
    with throwaway_server(fsync="on", autovacuum_naptime=5) as server:
        soak = Soak(server, args.seed)
        faults = soak.run(args.kills, args.freezes, args.crashes, pyfim)
    print(f"Seed {args.seed}, {CHECKOUTS} checkouts, {WORKERS} workers, {time.monotonic() - started:.0f} s")
    for what, count in [*sorted(soak.tally.items()), ("faults", len(faults))]:
        print(f"{count:>9,}  {what}")
    for when, waited in soak.longest_wait.items():
        print(f"{waited:>7.3f} s  longest wait of a sale {when}")
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
