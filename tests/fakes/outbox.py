"""Scripted runs whose answers go through the real sender, to a scripted destination."""

from emrg_tick.model.outbox import ON_SUCCESS, Fate, OutboxEntry, Outcome, Payload
from emrg_tick.state import payloads, records
from emrg_tick.supervisor.sender import Sender
from tests.fakes.rig import START

SENT, DOWN = Outcome(Fate.SENT), Outcome(Fate.TRY_AGAIN, "502 Bad Gateway")
REFUSED = Outcome(Fate.REFUSED, "no such chat")


class Post:
    """The nth run of a task answers "answer n"."""

    longest_wait = 6 * 3600

    def __init__(self, rig):
        self.rig, self._start = rig, rig.scripted.start
        # Is given a text, and says how the attempt to send it ends.
        self.script = lambda text: SENT
        # The minute and text of each attempt, and the texts that have arrived.
        self.attempts, self.arrived = [], []
        rig.scripted.start, rig.scripted.send = self.start, self.start_sender

    def start(self, task, run):
        started, runs = self._start(task, run), self.rig.scripted.runs[task.name]
        entry = self.entry(task.name, run.id, f"answer {len(runs)}")
        runs[-1] = runs[-1]._replace(more=runs[-1].more | {"outgoing": (entry,)})
        return started

    def entry(self, task, run_id, text):
        id, data = payloads.entry_id(run_id), records.dumps(Payload(text))
        self.rig.world().directory.write(payloads.file_of(task, id), data)
        return OutboxEntry(id, ON_SUCCESS, run_id, self.rig.now, len(data))

    def start_sender(self, task, now, by_hand=None):
        directory = self.rig.world().directory
        sender = Sender(task.name, directory, {ON_SUCCESS: self}, lambda: self.rig.now)
        sender.send(by_hand, is_by_hand=True) if by_hand else sender.send_due()
        return True

    def send(self, entry, content):
        self.attempts.append(((self.rig.now - START) // 60, content.text))
        outcome = self.script(content.text)
        self.arrived += [content.text] if outcome.fate is Fate.SENT else []
        return outcome
