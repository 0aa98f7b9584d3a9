"""The logger for notices to users, and the exceptions for mistakes that they can correct."""

import logging

logger = logging.getLogger("tftm")


class UserError(ValueError):
    """Bad input, settings or files. The message is one line and names the cause."""


class SettingError(UserError):
    """One setting has a bad value. The command line names the setting's flag in its place."""

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(setting, problem)
        self.setting, self.problem = setting, problem

    def __str__(self) -> str:
        return f"{self.setting} {self.problem}"
