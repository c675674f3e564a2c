"""Finding the owner's chat, and checking that it can be reached."""

import asyncio
import time
from dataclasses import dataclass

from memctl.errors import MemctlError
from memctl.progress import Say
from memctl.service import environment
from memctl.service.telegram import settings as names
from memctl.service.telegram.client import connect
from memctl.service.telegram.messages import Message
from memctl.service.telegram.settings import Settings


@dataclass(frozen=True)
class Sender:
    """Somebody who has written to the bot."""

    chat: str
    user: str
    name: str


def find(token: str, seconds: float, say: Say) -> Sender:
    """The one who has written to the bot, or does so within some seconds."""

    async def wait() -> set[Sender]:
        async with connect(Settings.of(token)) as client:
            deadline, updates = time.monotonic() + seconds, await client.updates(0, 0)
            if not updates:
                say(f"Send any message to {client.name} now.")
            while not updates and (left := deadline - time.monotonic()) > 0:
                updates = await client.updates(0, min(int(left) + 1, 20))
            senders = {
                Sender(str(it.effective_chat.id), str(it.effective_user.id), it.effective_user.name)
                for it in updates
                if it.effective_chat and it.effective_user
            }
            if len(senders) == 1:
                await client.updates(updates[-1].update_id + 1, 0)  # Or "hi" would be a capture.
            return senders

    senders = asyncio.run(wait())
    if not senders:
        raise MemctlError("Nobody has written to the bot.", "Send it a message, and try again.")
    if len(senders) > 1:
        listed = "; ".join(
            sorted(f"{it.name}: --chat {it.chat} --user {it.user}" for it in senders)
        )
        raise MemctlError("More than one person has written to the bot.", f"Choose: {listed}")
    return senders.pop()


def pair(settings: Settings) -> None:
    """Send a test and, once that has gone through, save the settings."""

    async def greet() -> None:
        async with connect(settings) as client:
            await client.send(Message("memctl: this is a test. Alerts will come to this chat."))

    asyncio.run(greet())
    values = {names.TOKEN: settings.token, names.CHAT: settings.chat, names.USER: settings.user}
    environment.save(values | ({names.API: settings.api} if environment.get(names.API) else {}))


def check(settings: Settings) -> str:
    """The bot's name, if it can write to its chat. Nothing is sent."""

    async def probe() -> str:
        async with connect(settings) as client:
            await client.check_chat()
            return client.name

    return asyncio.run(probe())
