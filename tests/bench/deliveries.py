"""`python -m tests.bench.deliveries N AT_ONCE` sends N answers, through files in memory."""

import sys
import tempfile
import time
from pathlib import Path

from emrg_tick.model.outbox import ON_SUCCESS, Fate, OutboxEntry, Outcome, Payload
from emrg_tick.state import payloads, records
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore
from emrg_tick.supervisor.sender import Sender


class Nowhere:
    longest_wait, taken = 3600, 0

    def send(self, entry, content):
        self.taken += 1
        return Outcome(Fate.SENT)


def queue(directory, numbers):
    data = records.dumps(Payload("An answer. " * 100))
    entries = [OutboxEntry(str(n), ON_SUCCESS, str(n), time.time(), len(data)) for n in numbers]
    with directory.writing():
        for entry in entries:
            directory.write(payloads.file_of("task", entry.id), data)
        store = TaskStore(directory, "task")
        store.save(store.state._replace(outbox=tuple(entries), has_just_worked=True))


with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
    number, at_once = map(int, sys.argv[1:])
    directory, nowhere = StateDir(Path(scratch)), Nowhere()
    for start in range(0, number, at_once):
        queue(directory, range(start, start + at_once))
        Sender("task", directory, {ON_SUCCESS: nowhere}, time.time).send_due()
    assert nowhere.taken == number
