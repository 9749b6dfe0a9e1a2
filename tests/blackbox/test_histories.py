"""The mode changes what a sync costs, never its result: checked on seeded random histories."""

import itertools
import random
import time

import pytest

from support import at
from support.items import fill, some_pairs


class History:
    def __init__(self, source, seed):
        self.source = source
        self.chance = random.Random(seed)
        self.clock = 100
        self.ids = set(range(1, 41))
        self.columns = ["v"]
        self.names = (f"c{number}" for number in itertools.count())
        fill(source, 40)

    def step(self):
        steps = [self.insert, self.update, self.delete, self.add_column]
        self.chance.choices(steps, weights=[8, 8, 5, 1])[0]()

    def insert(self):
        number = self.chance.choice([n for n in range(200) if n not in self.ids])
        self.ids.add(number)
        self.source.insert("t", [{"id": number} | self._fresh_values()])

    def update(self):
        self.source.update("t", self._fresh_values(), id=self.chance.choice(sorted(self.ids)))

    def delete(self):
        number = self.chance.choice(sorted(self.ids))
        self.ids.remove(number)
        self.source.delete("t", id=number)

    def add_column(self):
        self.columns.append(next(self.names))
        self.source.add_column("t", self.columns[-1], "text", "filled")
        if self.source.engine == "mongodb":  # There, a new field is an update of each document.
            self.source.update("t", {"ts": self._tick()})

    def _tick(self):
        self.clock += self.chance.choice([0.001, 1, 3600])
        return at(self.clock)

    def _fresh_values(self):
        texts = [None, "", "a", "é", str(self.clock)]
        return {name: self.chance.choice(texts) for name in self.columns} | {"ts": self._tick()}


@some_pairs
@pytest.mark.parametrize("seed", [1, 2])
def test_cursor_and_full_mode_leave_the_same_table(rowtide, source, target, database, seed):
    history, by_copy = History(source, seed), database(target.engine)
    runs = [(target, {"cursor": "ts", "lookback": "0s", "delete_check": "0s"}), (by_copy, {})]

    for _ in range(8):
        for _ in range(history.chance.randrange(12)):
            history.step()
        jobs = [rowtide.start("sync", source, side, **flags) for side, flags in runs]
        if history.chance.random() < 0.5:
            time.sleep(history.chance.uniform(0, 0.08))
            for job in jobs:
                job.kill()
        else:
            for job in jobs:
                job.wait()
            assert target.rows("t") == by_copy.rows("t") == source.rows("t")

    for side, flags in runs:
        rowtide.sync(source, side, **flags)
        assert side.rows("t") == source.rows("t")
