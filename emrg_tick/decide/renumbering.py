"""Following items to their new ids when a source numbers them anew. Their stamps identify them."""

from collections import defaultdict
from typing import NamedTuple

from emrg_tick.model.inbox import DONE, PASSED_OVER, Inbox, Item
from emrg_tick.model.reading import Items

# How the id begins of a closed item that has not come back yet. A folder may be refilled slowly.
_FORMER = "formerly "


class Renumbered(NamedTuple):
    inbox: Inbox
    # By old id. An item that is not here has no id in the new epoch.
    new_ids: dict[str, str] = {}
    # How many items were not closed, and could not be found again.
    lost: int = 0
    # How many were passed over, since they might be closed items that had no stamp.
    passed_over: int = 0


def follow(inbox: Inbox, items: Items) -> Renumbered:
    """The inbox under the ids that the source uses now. What matches no item stays new."""
    is_new_epoch = inbox.epoch != items.epoch
    old = {
        id: item
        for id, item in inbox.items.items()
        if id.startswith(_FORMER) or (is_new_epoch and not (item.is_closed and item.gone_since))
    }
    if not old and not is_new_epoch:
        return Renumbered(inbox)
    kept = {} if is_new_epoch else {id: one for id, one in inbox.items.items() if id not in old}
    stamps = {id: inbox.stamps.get(id, 0) for id in kept}
    unknown = [id for id in items.ids if id not in kept]
    new_ids = _pair(old, inbox.stamps, unknown, items.stamps)
    lost, is_in_doubt = 0, False
    for id, item in old.items():
        stamp = inbox.stamps.get(id, 0)
        if id in new_ids:
            kept[new_ids[id]], stamps[new_ids[id]] = item._replace(gone_since=None), stamp
        elif not item.is_closed:
            lost += 1
        elif stamp:
            former = id if id.startswith(_FORMER) else f"{_FORMER}{inbox.epoch}/{id}"
            kept[former], stamps[former] = DONE._replace(gone_since=item.gone_since), stamp
        else:
            is_in_doubt = True
    doubtful = {id: PASSED_OVER for id in unknown if is_in_doubt and id not in kept}
    inbox = inbox._replace(epoch=items.epoch, items=kept | doubtful, stamps=stamps)
    return Renumbered(inbox, new_ids, lost, len(doubtful))


def _pair(
    old: dict[str, Item], old_stamps: dict[str, int], listed: list[str], stamps: dict[str, int]
) -> dict[str, str]:
    """Copies share a stamp, and keep their order. If some have gone, the closed ones count as
    gone first, so that none which waits is lost."""
    before, after = _by_stamp(sorted(old, key=_as_number), old_stamps), _by_stamp(listed, stamps)
    pairs: dict[str, str] = {}
    for stamp, new_ids in after.items():
        copies = before.get(stamp, [])
        staying = set(sorted(copies, key=lambda id: old[id].is_closed)[: len(new_ids)])
        pairs.update(zip((id for id in copies if id in staying), new_ids, strict=False))
    return pairs


def _as_number(id: str) -> tuple[int, str]:
    return len(id), id


def _by_stamp(ids: list[str], stamps: dict[str, int]) -> dict[int, list[str]]:
    groups = defaultdict(list)
    for id in ids:
        if stamp := stamps.get(id):
            groups[stamp].append(id)
    return groups
