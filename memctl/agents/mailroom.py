"""Mail for an agent that asks for it, or is idle: the MCP tool, and Claude Code's wake-up."""

import json
import os
import sys
from pathlib import Path
from typing import Any, Literal

from memctl import thresholds
from memctl.agents import doorbell
from memctl.errors import MemctlError
from memctl.mail import processes
from memctl.mail.post import Intent, Post
from memctl.mail.seats import Roster, Seat
from memctl.memory import Memory
from memctl.reflex import lines
from memctl.service import courier
from memctl.store.caller import Caller
from memctl.store.store import Store

_Verb = Literal["inbox", "send", "reply", "resolve", "thread", "who", "wake"]


class Mailroom:
    """One server's mail."""

    def __init__(self, memory: Memory, project: str | None) -> None:
        self._memory, self._caller, self._project = memory, memory.caller, project

    def mail(
        self, verb: _Verb, to: str = "", text: str = "", id: str = "", intent: Intent = "action"
    ) -> dict[str, Any]:
        """Mail with other agents. send and wake take to; reply, resolve and thread take id. An fyi
        wakes nobody; escalate alerts the user."""
        post = Post(self._memory.store, self._caller)
        post.join(self._project, self._caller.author, processes.agent())
        if verb in ("inbox", "thread"):
            letters = post.inbox() if verb == "inbox" else post.thread(id)
            return {
                "you": post.seat.name,
                "note": doorbell.NOT_THE_USER,
                "messages": [it.shaped() for it in letters[-thresholds.PAGE :]],
                "older": max(len(letters) - thresholds.PAGE, 0),
            }
        if verb in ("send", "reply"):
            letter = post.send(to, text, intent) if verb == "send" else post.reply(id, text, intent)
            courier.deliver(self._memory)
            return {"id": letter.id, "listeners": [it.name for it in post.listeners(letter.to)]}
        if verb == "resolve":
            return {"resolved": [it.id for it in post.resolve(id, text)]}
        return {"woken": post.wake(to)} if verb == "wake" else {"seats": post.who()}


def rewake(path: Path | None) -> int:
    """As Claude Code's background Stop hook. Exit 2 wakes it, so nothing else may give that."""
    try:
        session, store = json.loads(sys.stdin.buffer.read())["session_id"], Store(path)
        seat = Roster(str(store.journal.folder)).of_session(session)
        # With no terminal, Claude Code would wait for this hook before it exits.
        is_scripted = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
        if seat is None or is_scripted or not store.config.agents.mail:
            return 0
        wanted = processes.Process(os.getpid()).mark, seat.seen, session

        def is_wanted(it: Seat) -> bool:
            """Until the agent is at work again, or gone, or has a newer watch."""
            return (it.watcher, it.seen, it.session) == wanted and processes.is_alive(it.process)

        woken = Post(store, Caller(), [seat.name]).watch(thresholds.REWAKE_SECONDS, is_wanted)
    except (LookupError, MemctlError, OSError, TypeError, ValueError) as error:
        print(f"memctl: mail is unavailable. {error}", file=sys.stderr)
        return 0
    said = doorbell.quoted(woken.letters, thresholds.TRAP_CHARS) if woken.letters else []
    said += (f"{sender}, another agent, has pinged this session." for sender in woken.pings)
    if woken:
        print(lines.fenced("\n".join(said)), file=sys.stderr)
    return 2 if woken else 0
