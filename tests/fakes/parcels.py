"""A whole condition, as a contributor would add one: each line of a file is an item."""

from emrg_tick.conditions.base import Condition
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Items, Traits


class Parcels(Condition):
    traits = Traits("parcel", slow=False)
    link = "parcels"

    def read(self, request):
        path = request.settings.home / "parcels.txt"
        if not path.exists():
            raise Failure(f"{path.name} is missing; create it")
        return {task.name: Items(tuple(path.read_text().split())) for task in request.tasks}
