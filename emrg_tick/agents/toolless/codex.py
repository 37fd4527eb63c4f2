"""Codex, with no tools."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from emrg_tick.agents.asking import Question
from emrg_tick.agents.toolless.base import IMAGES
from emrg_tick.model.task import Agent
from emrg_tick.system import processes

_FEATURES = (
    *("shell_tool", "unified_exec", "view_image", "multi_agent", "multi_agent_v2", "goals", "apps"),
    *("plugins", "sleep_tool", "hooks", "image_generation", "browser_use", "computer_use"),
    *("tool_suggest", "code_mode", "unbounded_connection_retries"),
)
_SETTINGS = {
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "agents.enabled": False,
    "skills.bundled.enabled": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
}
# A model's own entry gives it tools such as apply_patch, whatever features are off.
_NO_TOOLS = dict.fromkeys(("tool_mode", "apply_patch_tool_type", "multi_agent_version"))


class Codex:
    tried_on: tuple[int, ...] = (0, 177)
    reads: Mapping[str, int] = dict.fromkeys(IMAGES, 20 * 2**20)
    login_check: tuple[str, ...] = ("login", "status")
    key_variables: tuple[str, ...] = ("CODEX_API_KEY", "OPENAI_API_KEY")

    def variables(self, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
        """With the user's own home it would load their AGENTS.md and their skills."""
        (home := folder / "home").mkdir(exist_ok=True)
        login = Path(env.get("CODEX_HOME") or os.path.expanduser("~/.codex"), "auth.json")
        if login.is_file() and not (home / login.name).exists():
            # Through a link, Codex can renew the login. Windows allows a user only a hard one.
            (os.link if os.name == "nt" else os.symlink)(login.absolute(), home / login.name)
        key = env.get("CODEX_API_KEY") or env.get("OPENAI_API_KEY")
        homes = dict.fromkeys(("CODEX_HOME", "HOME", "USERPROFILE"), str(home))
        return homes | ({"CODEX_API_KEY": key} if key else {})

    def command(
        self, agent: Agent, question: Question, folder: Path, env: Mapping[str, str]
    ) -> tuple[list[str], bytes]:
        (instructions := folder / "instructions.md").write_text(question.instructions, "utf-8")
        (schema := folder / "schema.json").write_text(json.dumps(question.schema))
        settings = _SETTINGS | {"model_instructions_file": str(instructions)}
        if models := _models_without_tools(agent, env):
            (catalog := folder / "models.json").write_text(json.dumps(models))
            settings["model_catalog_json"] = str(catalog)
        if url := env.get("OPENAI_BASE_URL"):
            settings["openai_base_url"] = url
        argv = [agent.program, "exec", *(f"--image={one.path}" for one in question.attachments)]
        argv += ["--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
        argv += ["--ignore-user-config", "--ignore-rules", "--output-schema", str(schema)]
        argv += [word for feature in _FEATURES for word in ("--disable", feature)]
        for key, value in settings.items():
            argv += ["-c", f"{key}={json.dumps(value, ensure_ascii=False)}"]
        argv += ["--model", agent.model] if agent.model else []
        return [*argv, "-"], question.text.encode()


def _models_without_tools(agent: Agent, env: Mapping[str, str]) -> object:
    """None if a later Codex cannot list them. Its read-only sandbox then still lets none act."""
    listed = processes.call([agent.program, "debug", "models", "--bundled"], 30, env)
    with suppress(ValueError, LookupError, TypeError):
        models = json.loads(listed.out)["models"]
        return {
            "models": [one | _NO_TOOLS | {"experimental_supported_tools": []} for one in models]
        }
    return None
