"""Three stores edit, forget and sync at random, while the hub, the connections and the stores fail."""

import random
import time
from contextlib import suppress
from itertools import count

import pytest

from atticd.team import HubError, limits
from support.machines import as_everyone_sees_it, settle
from support.simulated_disk import Killed
from support.stores import copy_of

KEYS = ("s/a", "s/b", "s/c")
SKEWS = (0, 0, -3600, 3600, -(10**8), 10**8)


def agree(*machines):
    """Everyone accepts the erasures that wait for them."""
    settle(*machines)
    while any(each.review_ids() for each in machines):
        for each in machines:
            each.accept_all()
        settle(*machines)


class Run:
    def __init__(self, seed, hub, relay, machine, monkeypatch):
        self.chance, self.hub, self.relay = random.Random(seed), hub, relay
        self.names = {machine(role, port=relay.port): role for role in ("red", "red", "blue")}
        self.skews = {each: self.chance.choice(SKEWS) for each in self.names}
        self.skew = 0
        monkeypatch.setattr(time, "time_ns", lambda real=time.time_ns: real() + self.skew * 10**9)
        self.written = {}  # each text, with its note or key, its version and its writer
        self.erased_notes, self.erased_rules = set(), []
        self.dump, self.backups = hub.dump(), {}
        self.numbers = count()
        self.crashes_left = 1

    def step(self):
        machine = self.chance.choice(list(self.names))
        self.skew = self.skews[machine]
        weights = {
            **{
                self.add: 12,
                self.edit: 8,
                self.set: 14,
                self.delete: 2,
                self.forget_note: 3,
                self.forget_rule: 2,
            },
            **{
                self.sync: 12,
                self.lose_connection: 8,
                self.lose_power: 6,
                self.crash_hub: 1,
                self.compact: 1,
            },
            **{self.back_up: 2, self.restore_store: 1, self.dump_hub: 0.5, self.restore_hub: 1},
        }
        self.chance.choices(list(weights), list(weights.values()))[0](machine)

    def add(self, machine):
        self._wrote(machine, machine.note_get(machine.note_add("s", self._text())))

    def edit(self, machine):
        if note := self._some_note(machine):
            machine.note_update(note["id"], text=self._text(), state=self.chance.choice(["open", "done"]))
            self._wrote(machine, machine.note_get(note["id"]))

    def set(self, machine):
        self._wrote(machine, machine.fact_set(self.chance.choice(KEYS), self._text())[0])

    def delete(self, machine):
        machine.fact_delete(self.chance.choice(KEYS))

    def forget_note(self, machine):
        if note := self._some_note(machine):
            machine.forget_note(note["id"], everyone="author" in note)
            self.erased_notes.add(note["id"])

    def forget_rule(self, machine):
        key, lsn = self.chance.choice(KEYS), machine.store.log.lsn
        machine.forget_fact(key, everyone=any("author" in each for each in machine.fact_history(key)))
        for tombstone in machine.changes(lsn)[1]:
            for each in tombstone["facts"]:
                self.erased_rules.append((key, each["author"] or self.names[machine], each["version"]))

    def sync(self, machine):
        with suppress(HubError):  # if its connection was to a hub that has crashed since
            machine.sync()
        machine.accept_all()

    def lose_connection(self, machine):
        self._sync_until_packet(machine, lambda: None)

    def crash_hub(self, machine):
        if self.crashes_left:  # recovering takes long
            self.crashes_left -= 1
            self._sync_until_packet(machine, self.hub.crash)
            self.hub.crash()
            self.hub.start()

    def lose_power(self, machine):
        machine.store.disk.fail_call(self.chance.randint(1, 12), machine.store.disk.kill)
        with suppress(Killed):
            self.sync(machine)
        machine.cut_power()

    def compact(self, machine):
        machine.store.compact()

    def back_up(self, machine):
        self.backups[machine] = copy_of(machine.drive)

    def restore_store(self, machine):
        if machine in self.backups:
            agree(*self.names)  # what no other store has is not for sync to bring back
            machine.boot(self.backups.pop(machine))
            self.dump = self.hub.dump()  # nor what both a store and the hub have lost

    def dump_hub(self, machine):
        self.dump = self.hub.dump()

    def restore_hub(self, machine):
        self.hub.restore(self.dump)

    def expected_texts(self):
        return {
            text
            for text, (item, version, writer) in self.written.items()
            if item not in self.erased_notes
            and not any(
                (item, writer) == (key, by) and version <= up_to for key, by, up_to in self.erased_rules
            )
        }

    def _sync_until_packet(self, machine, happen):
        packets, fatal = count(), self.chance.randrange(24)
        self.relay.tap = lambda data: next(packets) >= fatal and not happen()
        self.sync(machine)
        self.relay.tap = lambda data: False

    def _some_note(self, machine):
        return self.chance.choice(machine.latest("s", count=6) or [None])

    def _text(self):
        return f"text-{next(self.numbers)}."

    def _wrote(self, machine, record):
        self.written[record["text"]] = record.get("key", record["id"]), record["version"], self.names[machine]


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(n, marks=pytest.mark.soak) for n in range(3, 100))]
)
def test_all_converge_and_nothing_is_lost_or_doubled(hub, relay, machine, monkeypatch, seed):
    monkeypatch.setattr(limits, "TEAM_PAGE_ROWS", 4)  # so that failures fall between pages too
    if seed % 2:
        hub.sql("ALTER DATABASE postgres SET default_transaction_isolation = 'serializable'")
    run = Run(seed, hub, relay, machine, monkeypatch)
    for _ in range(200):
        run.step()
    names = run.names | {machine("green"): "green"}
    agree(*names)

    first, *others = (as_everyone_sees_it(each, name) for each, name in names.items())
    assert others == [first] * 3
    expected = sorted(run.expected_texts())
    assert sorted(each["text"] for each in first[0].values() if each["text"]) == expected
    on_hub = hub.sql("SELECT body::json->>'text' FROM atticd.changes")
    assert sorted(text for (text,) in on_hub if text) == expected
    assert not any(each.status().rejected or each.status().to_send for each in names)
