"""Whether the reply of a turn is sent, becomes a draft at its source, or is held."""

from emrg_tick.decide import conversations
from emrg_tick.model.content import ReplyMode, ReplyTo
from emrg_tick.model.instants import DAY
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.state import State
from emrg_tick.model.task import Task, When


def routed(entry: OutboxEntry, when: When, to: ReplyTo, wants_a_draft: bool) -> OutboxEntry:
    """`wants_a_draft` is the agent's own wish."""
    is_asked_for = wants_a_draft or when.reply is ReplyMode.DRAFT
    if to.address and not is_asked_for and not to.why_a_draft:
        return entry._replace(may_repeat=when.traits.may_repeat)
    why = "" if is_asked_for else to.why_a_draft
    if to.address and to.takes_drafts:
        return _as_a_draft(entry, why)
    reason = f"it is a draft, because {why}" if why else "it is a draft"
    return entry._replace(is_held=True, reason=reason, may_repeat=when.traits.may_repeat)


def _as_a_draft(entry: OutboxEntry, why: str) -> OutboxEntry:
    """A second copy of a draft harms nobody."""
    return entry._replace(is_draft=True, why_a_draft=why, may_repeat=True)


def enter(task: Task, state: State, entry: OutboxEntry, party: str) -> State:
    """Put an entry into the outbox. Replies are counted here, since turns end one at a time."""
    most = task.when[entry.to].traits.most_sent_a_day if entry.to in task.when else None
    if most and not entry.is_draft and not entry.is_held:
        times = conversations.with_time(state.reply_times, party, entry.queued, DAY)
        if len(times[party]) > most:
            entry = _as_a_draft(entry, f"that sender has had {most} replies in 24 hours")
        else:
            state = state._replace(reply_times=times)
    return state._replace(outbox=(*state.outbox, entry))
