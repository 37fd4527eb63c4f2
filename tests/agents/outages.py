"""Records what the real agents print, with their default retries, when their service refuses them.

Only `run.sh` may run this. It rewrites `tests/runners/recorded/refusals-*.json`.
"""

import json
import os
import re
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.agents.model import Model
from tests.fakes.programs import ROOT

KEY = "sk-made-up-0123456789"
# Claude Code gives up after about three minutes, and Gemini CLI after four. Codex may never.
PATIENCE = 330
COMMANDS = {
    "claude": {"text": "claude -p Go.", "json": "claude -p Go. --output-format json"},
    "codex": {
        "text": "codex exec --skip-git-repo-check Go.",
        "json": "codex exec --skip-git-repo-check --json Go.",
    },
    "gemini": {
        "text": "gemini -m gemini-2.5-pro -p Go.",
        "json": "gemini -m gemini-2.5-pro -p Go. --output-format json",
        "stream": "gemini -m gemini-2.5-pro -p Go. --output-format stream-json",
    },
    "opencode": {"json": "opencode run -m anthropic/claude-sonnet-4-5 --format json Go."},
}
RESET = int(time.time() + 4 * 3600) // 600 * 600


def refusal(status, kind, message, headers=None, **more):
    return (status, kind, message, headers or {}), more


def unified(**limit):
    limit = {"status": "rejected", "reset": RESET, "representative_claim": "five_hour"} | limit
    return {f"anthropic-ratelimit-unified-{k.replace('_', '-')}": v for k, v in limit.items()}


def no_overage(reason):
    headers = unified(
        representative_claim="overage", overage_status="rejected", overage_disabled_reason=reason
    )
    return refusal(429, "rate_limit_error", "Rate limited", headers)


def google(status, name, message, **more):
    return (status, name, message, {}), {"code": status, "status": name, **more}


COMMON = {
    "401": refusal(401, "authentication_error", "invalid x-api-key"),
    "no-login": refusal(401, "authentication_error", "Missing bearer authentication in header"),
    "429": refusal(429, "rate_limit_error", "Too many requests in a minute"),
    "500": refusal(500, "api_error", "Internal server error"),
    "503": refusal(503, "api_error", "Service unavailable"),
    "529": refusal(529, "overloaded_error", "Overloaded"),
    "no-connection": (None, {}),
}
NO_CREDIT = refusal(
    400, "invalid_request_error", "Your credit balance is too low to access the API"
)
NO_QUOTA = refusal(
    429,
    "insufficient_quota",
    "You exceeded your current quota, please check your plan and billing details.",
    code="insufficient_quota",
)
DAILY = {
    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
    "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
}
# Why a subscription may not go on at a price. Each reason has a wording of its own.
NO_OVERAGE = {
    "limit-spend": "org_level_disabled_until",
    "limit-credits": "out_of_credits",
    "limit-seat": "seat_tier_level_disabled",
    "limit-member": "member_level_disabled",
    "limit-group": "group_zero_credit_limit",
}
CASES = {
    "claude": COMMON
    | {
        "401-token": refusal(401, "authentication_error", "OAuth token has expired."),
        "balance": NO_CREDIT,
        "quota": NO_QUOTA,
        "limit": refusal(429, "rate_limit_error", "Rate limited", unified()),
    }
    | {case: no_overage(reason) for case, reason in NO_OVERAGE.items()},
    "codex": COMMON
    | {
        "no-connection-bounded": (None, {}),
        "503-capacity": refusal(503, "server_error", "Overloaded", code="server_is_overloaded"),
        "quota": NO_QUOTA,
        "limit": refusal(429, "usage_limit_reached", "Limit", resets_at=RESET, plan_type="plus"),
    },
    "gemini": {
        "401": google(401, "UNAUTHENTICATED", "Request had invalid authentication credentials."),
        "no-login": COMMON["no-login"],
        "429": google(429, "RESOURCE_EXHAUSTED", "Resource exhausted. Please try again later."),
        "503": google(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
        "no-connection": (None, {}),
        "quota": google(429, "RESOURCE_EXHAUSTED", NO_QUOTA[0][2], details=[DAILY]),
    },
    "opencode": {name: COMMON[name] for name in ("401", "429", "529", "no-connection")}
    | {"no-login": COMMON["no-login"], "quota": NO_QUOTA, "length": (None, {})},
}


def set_up(agent, case, home, url):
    """Write the agent's settings, and return its variables."""

    def write(name, text):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)

    key = "" if case == "no-login" else KEY
    if agent == "claude":
        is_subscription = case.startswith("limit") or case.endswith("token")
        return {
            "CLAUDE_CODE_OAUTH_TOKEN" if is_subscription else "ANTHROPIC_API_KEY": key,
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
    if agent == "codex":
        login = f'experimental_bearer_token = "{key}"' if key else "requires_openai_auth = true"
        provider = f'[model_providers.stand-in]\nname = "stand-in"\nbase_url = "{url}/v1"\n{login}'
        if case.endswith("bounded"):
            provider += "\n[features]\nunbounded_connection_retries = false"
        write(".codex/config.toml", f'model = "stand-in"\nmodel_provider = "stand-in"\n{provider}')
        return {}
    if agent == "gemini":
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        write(".gemini/settings.json", json.dumps(settings))
        trust = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return {"GEMINI_API_KEY": key, "GOOGLE_GEMINI_BASE_URL": url, **trust}
    settings = {"provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}
    write(".config/opencode/opencode.json", json.dumps(settings))
    disabled = {f"OPENCODE_DISABLE_{one}": "1" for one in ("MODELS_FETCH", "AUTOUPDATE")}
    return {"ANTHROPIC_API_KEY": key, "npm_config_offline": "true", **disabled}


def say_half(prompt):
    return "The first half of the"
    yield


def record(agent, case, form, home):
    model = Model(home)
    model.refusal, model.more_of_the_error = CASES[agent][case]
    model.script, model.stop_reason = say_half, "max_tokens"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}" if "connection" in case else model.url
        env = {"HOME": str(home), "PATH": f"{os.environ['AGENT_PATH']}:/usr/bin:/bin", "TZ": "UTC"}
        env |= {name: value for name, value in set_up(agent, case, home, url).items() if value}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = COMMANDS[agent][form].split()
        process = subprocess.Popen(words, env=env, cwd=home, start_new_session=True, **pipes)
        try:
            printed, status = process.communicate(timeout=PATIENCE), process.returncode
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            printed, status = process.communicate(), None
    model.server.shutdown()
    stdout, stderr = (plain_lines(one.decode()) for one in printed)
    return {"status": status, "ended": int(time.time()), "stdout": stdout, "stderr": stderr[-8:]}


def plain_lines(printed):
    """Its lines, with no local path."""
    printed = re.sub(r"/srv/tests/[\w-]+", "/home/me", printed)
    return re.sub(r"/[\w./-]*?/node_modules/", "/lib/", printed).splitlines()


@pytest.fixture(scope="module")
def recordings(request, tmp_path_factory):
    """The agents mostly sleep, so all of the chosen cases run side by side."""
    with ThreadPoolExecutor(100) as pool:
        started = {}
        for item in request.session.items:
            run = item.callspec.params["run"]
            started[run] = pool.submit(record, *run, tmp_path_factory.mktemp("home"))
            time.sleep(0.5)
        yield started


RUNS = [(agent, case, form) for agent in CASES for case in CASES[agent] for form in COMMANDS[agent]]


@pytest.mark.parametrize("run", RUNS, ids="-".join)
def test_a_refused_agent_says_something(recordings, run):
    agent, case, form = run
    recording = recordings[run].result()
    path = ROOT / f"tests/runners/recorded/refusals-{agent}.json"
    known = json.loads(path.read_text("utf-8")) if path.exists() else {}
    known[f"{case} {form}"] = recording
    path.write_text(json.dumps(known, indent=1, ensure_ascii=False) + "\n", "utf-8")
    assert recording["stdout"] or recording["stderr"]
