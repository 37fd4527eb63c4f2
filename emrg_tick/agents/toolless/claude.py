"""Claude Code, with no tools."""

import json
import os
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emrg_tick.agents.asking import Question
from emrg_tick.agents.toolless.base import IMAGES, PDF
from emrg_tick.model.content import Attachment
from emrg_tick.model.task import Agent

_LOGIN_FOLDER = "CLAUDE_SECURESTORAGE_CONFIG_DIR"


class Claude:
    tried_on: tuple[int, ...] = (2, 1, 358)
    # The API takes 5 MB of an image, once that is in base 64.
    reads: Mapping[str, int] = dict.fromkeys(IMAGES, 15 * 2**18) | {PDF: 20 * 2**20}
    login_check: tuple[str, ...] = ("auth", "status")
    key_variables: tuple[str, ...] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")

    def variables(self, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
        (folder / "home").mkdir(exist_ok=True)
        return {
            "CLAUDE_CONFIG_DIR": str(folder / "home"),
            # An empty value means the usual place. The agent can still renew its login there.
            _LOGIN_FOLDER: env.get(_LOGIN_FOLDER, env.get("CLAUDE_CONFIG_DIR", "")),
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def command(
        self, agent: Agent, question: Question, folder: Path, env: Mapping[str, str]
    ) -> tuple[list[str], bytes]:
        (instructions := folder / "instructions.md").write_text(question.instructions, "utf-8")
        argv = [agent.program, "-p", "--verbose", "--max-turns", "3"]
        argv += ["--input-format", "stream-json", "--output-format", "stream-json"]
        argv += ["--json-schema", json.dumps(question.schema, separators=(",", ":"))]
        argv += ["--tools", "", "--restricted", "--strict-mcp-config", "--disable-slash-commands"]
        argv += ["--no-session-persistence", "--system-prompt-file", os.fspath(instructions)]
        argv += ["--model", agent.model] if agent.model else []
        # Claude Code looks for a command in the last block, and the text begins with our words.
        blocks = [*map(_block, question.attachments), {"type": "text", "text": question.text}]
        message = {"type": "user", "message": {"role": "user", "content": blocks}}
        return argv, json.dumps(message).encode() + b"\n"


def _block(attachment: Attachment) -> dict[str, Any]:
    data = b64encode(Path(attachment.path).read_bytes()).decode()
    source = {"type": "base64", "media_type": attachment.type, "data": data}
    return {"type": "document" if attachment.type == PDF else "image", "source": source}
