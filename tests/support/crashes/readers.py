"""The processes that read a simulated store while its writer runs and fails: a follower and a backup."""

from contextlib import suppress

from atticd.engine.base.errors import Corrupt, NotFound, Refused, SyncFailed
from atticd.engine.follower import Follower
from atticd.engine.log import manifest
from atticd.engine.upkeep.backup import backup
from support.crashes import model
from support.simulated_disk import Drive, Killed
from support.stores import open_store


class Readers:
    def __init__(self, run):
        self._run = run
        self._follower = None
        self.backed_up = None  # the states that the running backup may copy

    def follow(self):
        run = self._run
        starts, acknowledged = run.starts, run.acknowledged
        with run.acting("follower"), suppress(Killed, OSError, NotFound):
            if self._follower is None or self._follower.segments.disk.dead or run.chance.random() < 0.15:
                if self._follower:
                    self._follower.segments.disk.kill()
                self._follower = None
                self._follower = Follower(run.disk("follower"))
            else:
                self._follower.refresh()
            if run.drive.lying and (starts != run.starts or not run.store or run.store.log.read_only):
                return  # until a writer has recovered, the cache may show a group that the device lacks
            lsn = self._follower.lsn
            assert lsn in run.states, f"a follower is at {lsn}, inside a command or past the end"
            with run.without_faults():
                assert model.memory_of(self._follower.memory) == run.states[max(lsn, acknowledged)].memory
            if not run.drive.lying:
                run.acknowledged = max(run.acknowledged, lsn)  # what a reader saw must last
            run.seen["followed"] += 1

    def back_up(self):
        run = self._run
        acknowledged, target = run.acknowledged, Drive(run.chance.random())
        self.backed_up = [(lsn, state) for lsn, state in run.states.items() if lsn >= acknowledged]
        forgotten, source, finished = run.states[acknowledged], run.disk("backup"), False
        errors = run.seen["backup error"]
        with run.acting("backup"):
            try:
                backup(source, run.disk("backup", target))
                finished = True
            except Corrupt:
                if run.seen["backup error"] == errors:  # it calls a block that cannot be read damaged
                    raise
            except (Killed, SyncFailed, OSError, Refused):
                pass
        states, self.backed_up = self.backed_up, None
        source.kill()
        target.cut_power()
        assert manifest.NAME in target.files or not finished
        if manifest.NAME in target.files:
            run.seen["backed up"] += 1
            model.check_erased(target, forgotten)
            copy = open_store(target)
            # A writer that lost its tail meanwhile has given some LSNs twice.
            candidates = [state.visible(run.clock.ms) for lsn, state in states if lsn == copy.log.lsn]
            assert model.state_of(copy).visible(run.clock.ms) in candidates
