"""The table of conditions. A new one is a module with a `Condition`, and a line here."""

from collections.abc import Mapping
from importlib import import_module

from emrg_tick.conditions.base import Condition
from emrg_tick.model.reading import Traits
from emrg_tick.system.libraries import OnDemand

# Each condition's class, in the module of that name.
CLASSES = {
    "rant": "Rant",
    "feishu": "Feishu",
    "files": "Files",
    "mail": "Mail",
    "github": "GitHub",
    "telegram": "Telegram",
    "feed": "Feed",
}

CONDITIONS: Mapping[str, Condition] = OnDemand(
    CLASSES, lambda name: getattr(import_module(f"{__name__}.{name}"), CLASSES[name])()
)


def traits_of(conditions: Mapping[str, Condition] = CONDITIONS) -> Mapping[str, Traits]:
    """What the reader of the task file needs to know of them."""
    return OnDemand(conditions, lambda name: conditions[name].traits)
