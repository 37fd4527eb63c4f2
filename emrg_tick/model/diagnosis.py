"""What `doctor` finds when it tries one link."""

from collections.abc import Callable
from enum import StrEnum

from emrg_tick.model.problems import Failure
from emrg_tick.model.value import Value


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
