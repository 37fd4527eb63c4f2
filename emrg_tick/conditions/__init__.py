"""The table of conditions. A new one is a module with a `read`, and a line here."""

from emrg_tick.conditions import feishu, rant
from emrg_tick.conditions.base import Condition

CONDITIONS = {
    "rant": Condition(rant.read, slow=False),
    "feishu": Condition(feishu.read, slow=True),
}
