"""The table of conditions. A new one is a module with a `Condition`, and a line here.

Every working tick loads these modules, so each imports its libraries only when it checks.
"""

from collections.abc import Mapping

from emrg_tick.conditions.base import Condition
from emrg_tick.conditions.feed import Feed
from emrg_tick.conditions.feishu import Feishu
from emrg_tick.conditions.files import Files
from emrg_tick.conditions.github import GitHub
from emrg_tick.conditions.mail import Mail
from emrg_tick.conditions.rant import Rant
from emrg_tick.conditions.telegram import Telegram
from emrg_tick.model.reading import Traits

CONDITIONS: dict[str, Condition] = {
    "rant": Rant(),
    "feishu": Feishu(),
    "files": Files(),
    "mail": Mail(),
    "github": GitHub(),
    "telegram": Telegram(),
    "feed": Feed(),
}


def traits_of(conditions: Mapping[str, Condition] = CONDITIONS) -> dict[str, Traits]:
    """What the reader of the task file needs to know of them."""
    return {name: condition.traits for name, condition in conditions.items()}
