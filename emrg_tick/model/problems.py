"""What can go wrong, the exit status that it earns, and what `doctor` finds of a link."""

from collections.abc import Callable
from enum import IntEnum, StrEnum

from msgspec import field

from emrg_tick.model.instants import Instant
from emrg_tick.model.value import Stored, Value


class Severity(IntEnum):
    """The value is the exit status."""

    WARNING = 0
    FAILURE = 1
    CONFIG = 2


class Step(Value):
    """A whole command that deals with a problem, and the words that lead up to it."""

    words: str
    command: str


class Problem(Value):
    # The topic stays the same while the problem stands, even if its text changes.
    topic: str
    text: str
    severity: Severity = Severity.WARNING
    task: str | None = None
    # Something that happened once, and so never clears.
    one_off: bool = False
    # Something that can stand for weeks. All of these share one daily reminder.
    is_chore: bool = False
    # It is told of no sooner than this, since it may soon mend itself.
    alerts_from: Instant = 0
    # How the topics begin of the task's problems that it takes over from, which have not cleared.
    takes_over: str = ""
    # The text without its advice, and that advice.
    what: str = ""
    steps: tuple[Step, ...] = ()

    def advising(self, *steps: Step) -> "Problem":
        advice = ", ".join(f"{step.words} `{step.command}`" for step in steps)
        return self._replace(text=f"{self.text}; {advice}", what=self.text, steps=steps)

    @property
    def key(self) -> str:
        return f"{self.task}:{self.topic}" if self.task else self.topic


def task_problem(
    task: str, topic: str, text: str, severity: Severity = Severity.WARNING
) -> Problem:
    return Problem(topic, f'task "{task}": {text}', severity, task)


def one_off_problem(task: str, topic: str, text: str) -> Problem:
    return task_problem(task, topic, text)._replace(one_off=True)


class SentAlert(Stored):
    at: Instant
    # What to call it when it clears; empty if it never does.
    text: str
    task: str | None = None
    # Since when the problem has been gone.
    gone_since: Instant | None = None
    # Whether it came back soon after it had cleared.
    is_flapping: bool = field(default=False, name="flapping")


class Failure(Exception):
    """Work that could not be done. The message is ready for the user."""

    severity = Severity.FAILURE


class ConfigError(Failure):
    """Bad configuration or usage."""

    severity = Severity.CONFIG


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    BROKEN = "broken"


class Diagnosis(Value):
    link: str
    result: Health
    detail: str


class Doubt(Failure):
    """Worth knowing, but the tasks can run."""


def diagnose(link: str, trial: Callable[[], str]) -> Diagnosis:
    """A trial returns what it found, or raises Failure or Doubt with the cure."""
    try:
        return Diagnosis(link, Health.OK, trial())
    except Doubt as doubt:
        return Diagnosis(link, Health.WARNING, str(doubt))
    except Failure as failure:
        return Diagnosis(link, Health.BROKEN, str(failure))
