"""What the tick needs to know of an agent's program."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from emrg_tick.agents.asking import Question
from emrg_tick.model.task import Agent

IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")
PDF = "application/pdf"


class Program(Protocol):
    tried_on: tuple[int, ...]
    # By the type of attachment that it can read, the most bytes of one.
    reads: Mapping[str, int]
    # Arguments with which it exits with 0 if it has a login, and variables that stand for one.
    login_check: tuple[str, ...]
    key_variables: tuple[str, ...]

    def variables(self, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
        """They make it keep its files in the folder, and take only the login from the user's."""

    def command(
        self, agent: Agent, question: Question, folder: Path, env: Mapping[str, str]
    ) -> tuple[list[str], bytes]:
        """Its argv and its input."""
