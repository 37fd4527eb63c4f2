"""The telegram condition: its items are the updates that address a bot.

If a task's own command reads the bot, the tick confirms no update. For a task that is given content
it saves each update in `store`, and only then confirms it. The other modules are loaded on demand.
"""

from collections.abc import Mapping, Sequence

from emrg_tick.conditions.base import MOST_MEMORY, Condition, Order, Request
from emrg_tick.model.content import Fetched, ReplyMode
from emrg_tick.model.instants import DAY
from emrg_tick.model.outbox import OutboxEntry, Outcome, Payload
from emrg_tick.model.reading import Form, Option, Reading, Traits
from emrg_tick.model.task import Task
from emrg_tick.state.directory import StateDir

_API = "https://api.telegram.org"
_ANYONE = "anyone"


class Telegram(Condition):
    traits = Traits(
        "message",
        slow=True,
        reach=DAY,
        warms_up=False,
        lists_waiting=True,
        # Telegram keeps a press of a button for only 150 seconds.
        every=60,
        default_reply=ReplyMode.SEND,
        confirms=True,
        options=(
            Option(
                "token_file",
                Form.PATH,
                "~/.telegram-token",
                is_required=True,
                identifies_source=False,
            ),
            Option(
                "chats",
                Form.TEXT,
                "[123456789]",
                is_many=True,
                is_required=True,
                pattern=rf"-?[0-9]+|@\w+|{_ANYONE}",
                identifies_source=False,
                # A second read within half a second would get one update only.
                filters_the_answer=True,
                advice=(
                    "write the ids or '@names' of the chats that may wake the task, such as "
                    "chats: [123456789]. To find your id, write chats: [0], send the bot a message "
                    f"and run `emrg-tick doctor`. To let anyone start runs, write chats: {_ANYONE}"
                ),
                wildcard=_ANYONE,
            ),
            Option("api", Form.URL, _API, default=_API),
        ),
    )
    link = "telegram"
    most_memory = MOST_MEMORY
    libraries = ("emrg_tick.system.web", "emrg_tick.conditions.telegram.check")

    def read(self, request: Request) -> Mapping[str, Reading]:
        from emrg_tick.conditions.telegram import check

        return check.read(request)

    def diagnose(self, request: Request) -> str:
        from emrg_tick.conditions.telegram import check

        return check.diagnose(request)

    def conflicts(self, tasks: Sequence[Task]) -> dict[str, str]:
        from emrg_tick.conditions.telegram import check

        return check.conflicts(tasks)

    def content(self, request: Request, order: Order) -> Fetched:
        from emrg_tick.conditions.telegram import content

        return content.fetch(request, order)

    def send(self, request: Request, entry: OutboxEntry, payload: Payload) -> Outcome:
        from emrg_tick.conditions.telegram import reply

        return reply.send(request.options, entry, payload)

    def forget(self, directory: StateDir, epoch: str, conversation: str) -> bool:
        from emrg_tick.conditions.telegram import store

        return store.forget(directory, epoch, conversation)
