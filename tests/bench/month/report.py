"""The verdicts on several seeds, as tables and a chart."""

from statistics import median
from typing import NamedTuple

from tests.bench.month.judge import Verdict
from tests.bench.month.script import PERIODS

MOST_PAID, MOST_PAID_WITH_NO_REPORTS = 1.10, 1.25
LONG_WAIT, LEAST_SHARE = 1800, 0.95
LOSSES = ("undone", "unanswered", "sent_twice", "leaks", "bad_untold", "good_set_aside")


class Seed(NamedTuple):
    number: int
    bad: Verdict
    calm: Verdict
    # The same two, with commands that report nothing.
    bad_silent: Verdict
    calm_silent: Verdict

    @property
    def paid(self):
        return (self.bad.paid_runs - self.bad.kills) / self.calm.paid_runs

    @property
    def paid_silent(self):
        return (self.bad_silent.paid_runs - self.bad_silent.kills) / self.calm_silent.paid_runs

    @property
    def median_wait(self):
        """In check periods, for the task that waits longest by that measure."""
        return max(median(own) / PERIODS[task] for task, own in self.bad.waits.items())

    @property
    def share_in_time(self):
        waits = [wait for own in self.bad.waits.values() for wait in own]
        return sum(wait <= LONG_WAIT for wait in waits) / len(waits)

    def count(self, *faults):
        return sum(len(getattr(one, fault)) for one in (self.bad, self.calm) for fault in faults)

    def misses(self):
        """What the judge has found, for whoever has to look into it."""
        faults = dict.fromkeys(self._fields[1:3], (*LOSSES, "needless_alerts", "untold"))
        faults |= dict.fromkeys(self._fields[3:], ("undone",))
        found = ((m, f, getattr(getattr(self, m), f)) for m in faults for f in faults[m])
        return [f"{month}.{fault}={what}" for month, fault, what in found if what]


def goals(seeds):
    """Each row has its name, the worst result, the goal, and whether that is met."""

    def none(name, count):
        worst = max(map(count, seeds))
        return name, worst, 0, worst == 0

    def at_most(name, measure, goal, unit):
        worst = max(getattr(seed, measure) for seed in seeds)
        return name, f"{worst:.2f} {unit}", f"at most {goal:.2f}", worst <= goal

    share = min(seed.share_in_time for seed in seeds)
    return [
        none("Good items and jobs not done", lambda seed: seed.count("undone")),
        none("Messages neither answered nor knowingly left", lambda seed: seed.count("unanswered")),
        none("Replies sent twice without saying so", lambda seed: seed.count("sent_twice")),
        none("Texts shown to another conversation", lambda seed: seed.count("leaks")),
        none('Bad items missing from "Needs you"', lambda seed: seed.count("bad_untold")),
        none('Good items in "Needs you"', lambda seed: seed.count("good_set_aside")),
        at_most("Paid runs, against no faults", "paid", MOST_PAID, "times"),
        at_most("Median wait", "median_wait", 1, "check periods"),
        ("Waits of 30 minutes or less", f"{share:.1%}", "at least 95%", share >= LEAST_SHARE),
        none("Alerts beyond one and a daily reminder", lambda seed: seed.count("needless_alerts")),
        none("Things that needed an alert and had none", lambda seed: seed.count("untold")),
        at_most(
            "If commands report nothing: paid runs",
            "paid_silent",
            MOST_PAID_WITH_NO_REPORTS,
            "times",
        ),
        none("If commands report nothing: work not done", lambda seed: len(seed.bad_silent.undone)),
    ]


def ranges(seeds):
    measures = {
        "Paid runs with no faults": lambda seed: seed.calm.paid_runs,
        "Paid runs with the faults": lambda seed: seed.bad.paid_runs,
        "Kills": lambda seed: seed.bad.kills,
        "Things that were alerted": lambda seed: seed.bad.alerts,
        "Messages and posts whose answer was held": lambda seed: seed.bad.held,
        "Median seconds from a chat's message to its reply": lambda s: median(s.bad.reply_waits),
    }
    for name, measure in measures.items():
        yield name, *(round(end(map(measure, seeds))) for end in (min, max))


LEFT, PANEL, BAR, TOP, ROW = 64, 230, 150, 48, 20
PANELS = (
    ("Paid runs, against no faults", "paid", MOST_PAID),
    ("If commands report nothing", "paid_silent", MOST_PAID_WITH_NO_REPORTS),
    ("Median wait, in check periods", "median_wait", 1),
)


def chart(seeds):
    """An SVG with a panel for each measure, a bar for each seed, and a line at the goal."""
    width, bottom = LEFT + PANEL * len(PANELS), TOP + ROW * len(seeds)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 12}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for row, seed in enumerate(seeds):
        parts.append(f'<text x="8" y="{TOP + row * ROW + 12}">Seed {seed.number}</text>')
    for column, (title, measure, goal) in enumerate(PANELS):
        x = LEFT + column * PANEL
        parts.append(f'<text x="{x}" y="18" font-weight="bold">{title}</text>')
        parts.append(f'<text x="{x + BAR}" y="38" text-anchor="middle">goal {goal:.2f}</text>')
        parts.append(f'<path d="M{x + BAR} {TOP - 5}V{bottom}" stroke="#b3261e"/>')
        for row, value in enumerate(getattr(seed, measure) for seed in seeds):
            length, y = round(BAR * value / goal), TOP + row * ROW
            parts.append(f'<rect x="{x}" y="{y}" width="{length}" height="15" fill="#1a7f64"/>')
            parts.append(f'<text x="{x + 5}" y="{y + 12}" fill="#fff">{value:.2f}</text>')
    return "\n".join([*parts, "</svg>\n"])
