"""Which bot, and whom it talks to."""

from dataclasses import dataclass, field
from typing import Self

from memctl.service import environment

TOKEN, CHAT, USER, API = (f"MEMCTL_TELEGRAM_{name}" for name in ("TOKEN", "CHAT", "USER", "API"))
LISTENING = "bot"
"""The lock that a running bot holds."""


@dataclass(frozen=True)
class Settings:
    """A bot's token, and the one chat and user that it obeys."""

    token: str = field(repr=False)
    chat: str
    user: str
    api: str

    @classmethod
    def load(cls) -> Self | None:
        """None unless Telegram is set up."""
        token, chat = environment.get(TOKEN), environment.get(CHAT)
        return cls.of(token, chat, environment.get(USER)) if token and chat else None

    @classmethod
    def of(cls, token: str, chat: str = "", user: str = "") -> Self:
        """A private chat has its user's id. A group has none, so nobody is obeyed by default."""
        api = environment.get(API) or "https://api.telegram.org"
        return cls(token, chat, user or chat, api.rstrip("/"))
