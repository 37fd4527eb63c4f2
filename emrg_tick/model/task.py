"""A valid task."""

from datetime import date, tzinfo
from enum import StrEnum

from emrg_tick.model.content import ReplyMode
from emrg_tick.model.outbox import ON_SUCCESS
from emrg_tick.model.reading import Options, Traits
from emrg_tick.model.run import BOOKED
from emrg_tick.model.value import Value

WEEK = 7 * 1440


class DayKind(StrEnum):
    WORKDAYS = "workdays"
    HOLIDAYS = "holidays"


class Country(Value):
    """How the years around the present differ there from Monday to Friday."""

    code: str = ""
    # Each with its name, if it has one.
    days_off: dict[date, str] = {}
    workdays: frozenset[date] = frozenset()
    # The years whose make-up workdays are still to be announced, or to reach the library.
    doubtful_years: tuple[int, ...] = ()


class Calendar(Value):
    country: Country = Country()
    # The user's own dates, which beat the country's.
    days_off: frozenset[date] = frozenset()
    workdays: frozenset[date] = frozenset()

    def kind_of(self, day: date) -> DayKind:
        for source in (self, self.country):
            if day in source.days_off:
                return DayKind.HOLIDAYS
            if day in source.workdays:
                return DayKind.WORKDAYS
        return DayKind.WORKDAYS if day.weekday() < 5 else DayKind.HOLIDAYS

    def name_of(self, day: date) -> str:
        """Empty for a workday, and for an ordinary weekend."""
        if self.kind_of(day) is DayKind.WORKDAYS:
            return ""
        return self.country.days_off.get(day) or ("a day off" if day in self.days_off else "")


class Window(Value):
    # Minutes since Monday 00:00 at which it opens, one for each of its days.
    starts: tuple[int, ...]
    length: int
    # Zero for one of `hours`.
    interval: int
    label: str
    # If this is set, it opens only on such days of the task's calendar.
    day_kind: DayKind | None = None


class When(Value):
    """One entry of `when` or of `collect`."""

    # How often the condition is checked, and the floor between a run's start and a wake.
    seconds: int
    traits: Traits
    options: Options = {}
    # A digest of all the options, and one of each place that they point at, such as each URL.
    options_key: str = ""
    places: tuple[str, ...] = ()
    # The seconds with nothing new that a wake waits for.
    settle: int = 0
    # Whether it stands under `collect`, so that its items wait for a run by the clock.
    is_collected: bool = False
    # What the answer to its items becomes. None if the task is given no content.
    reply: ReplyMode | None = None

    @property
    def field(self) -> str:
        return "collect" if self.is_collected else "when"

    @property
    def converses(self) -> bool:
        """Whether each of its conversations gets a run and a reply of its own."""
        return self.reply is not None and self.reply.converses

    @property
    def is_confirmed(self) -> bool:
        """Whether the tick confirms its items, and then holds the only copy of them."""
        return self.reply is not None and self.traits.confirms


# Bookings wake a task as a condition's items do, but nothing is checked for them.
_BOOKINGS = {BOOKED: When(60, Traits("booking", slow=False))}


class Agent(Value):
    """One that has no tools, and whose command line the tick builds."""

    use: str
    program: str
    model: str = ""


class Task(Value):
    name: str
    # The agent of EMRG's whose rants it reads.
    emrg_agent: str
    enabled: bool = True
    # NEVER for `interval: never`.
    interval: float = 1800
    schedule: tuple[Window, ...] = ()
    # The conditions of `when` and of `collect`.
    when: dict[str, When] = {}
    # The zone of its windows. None is the machine's.
    timezone: tzinfo | None = None
    run: str | tuple[str, ...] | None = None
    agent: Agent | None = None
    prompt: str = ""
    prompt_file: str | None = None
    # Whether it is given its items' content.
    has_content: bool = False
    memory: int = 20
    max_turns_per_hour: float = 30
    cwd: str = ""
    timeout: int = 14400
    # Like max_cost_per_day, it is None if it is not given, and infinite for `none`.
    max_wakes_per_day: float | None = None
    env: dict[str, str] = {}
    env_file: str | None = None
    stdin: str | None = None
    confirm: str | None = None
    on_success: str | tuple[str, ...] | None = None
    # The most items that a run is given, which may be infinite. With 0 it is told of none.
    items: float = 0
    cron: tuple[str, ...] = ()
    late: int | None = None
    hours: tuple[Window, ...] = ()
    calendar: Calendar = Calendar()
    retry: int = 0
    group: str = ""
    max_cost_per_day: float | None = None
    # EMRG's name for its prompt.
    type: str = ""
    # `config.owner` and `config.repo` as `owner/repo`, if it has both.
    repository: str = ""
    # False for what stands in for a command whose record has gone or is invalid.
    is_listed: bool = True

    @property
    def wakers(self) -> dict[str, When]:
        """By the name of its inbox, all that can wake it: its conditions, and bookings."""
        return self.when | _BOOKINGS

    @property
    def hears_from_strangers(self) -> bool:
        """Whether other people can wake it. Only its owner files a rant, which is a level."""
        return any(not when.traits.is_level for when in self.when.values())

    @property
    def is_a_daemons(self) -> bool:
        return self.run is None and self.agent is None and self.is_listed

    @property
    def converses(self) -> bool:
        return any(when.converses for when in self.when.values())

    @property
    def collects(self) -> bool:
        return any(when.is_collected for when in self.when.values())

    @property
    def is_checked_while_paused(self) -> bool:
        return any(when.is_confirmed for when in self.when.values())

    @property
    def destinations(self) -> tuple[str, ...]:
        """Where the entries of its outbox can be sent."""
        sources = tuple(
            name for name, one in self.when.items() if one.traits.default_reply.converses
        )
        return (ON_SUCCESS, *sources) if self.on_success else sources

    @property
    def cadence_heeds_hours(self) -> bool:
        """A daemon keeps its own cadence, so its task's hours bind only checks and wakes."""
        return bool(self.hours) and not self.is_a_daemons

    @property
    def runner(self) -> str:
        return "emrgd" if self.is_a_daemons else "command"


def unlisted_task(name: str) -> Task:
    """What stands in for a task with no valid record. Only a command can be asked about so."""
    return Task(name, emrg_agent=name, enabled=False, is_listed=False)
