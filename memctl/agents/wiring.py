"""Registering the server and the hooks with each agent. Every other setting is left as it is."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from memctl import thresholds
from memctl.agents.dialects import DIALECTS, END
from memctl.errors import MemctlError
from memctl.store import files

_HOOK = r"memctl'? (?:hook (?:claude|codex|cursor|gemini)|mail watch --hook)\b"
_WORD = r"""(?:'[^']*'|"'"|[^\s'";&|=])"""
_OURS = re.compile(rf"(?:{_WORD}*|'[^']*|{_WORD}+ -P -m ){_HOOK}(?: --store {_WORD}+)?")
"""A command that only runs the hook. One that does more is the owner's."""
_TOOLS = {
    "claude": "Bash|Edit|MultiEdit|Write|NotebookEdit",
    "gemini": "run_shell_command|write_file|replace",
}
_SECONDS = 5
ADVICE = {"codex": "Codex runs no hook until you trust it in /hooks."}


@dataclass(frozen=True)
class Change:
    """One file of one agent, before and after. A file that is not there is empty."""

    agent: str
    path: Path
    old: str
    new: str

    def apply(self) -> None:
        """Write it, through any link. Settings hold tokens, so a new file is private."""
        path = self.path.resolve()
        if not self.new and not self.path.is_symlink():
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        files.write(path, (self.new or "{}\n" * (path.suffix == ".json")).encode())


def installed() -> list[str]:
    """The agents that have a program or a folder here."""
    return [agent for agent in DIALECTS if shutil.which(agent) or _home(agent).is_dir()]


def plan(agent: str, store: Path | None, *, mail: bool = False) -> list[Change]:
    """What would register memctl for a store with an agent; or, with no store, take it out."""
    edits: dict[Path, list[Callable[[Any], None]]] = {}
    servers, hooks = _files(agent)
    edits.setdefault(servers, []).append(lambda it: _set_server(it, agent, store))
    wanted = dict(_hooks(agent, store, mail=mail)) if store else {}
    edits.setdefault(hooks, []).append(lambda it: _set_hooks(it, agent, wanted))
    changes = (_change(agent, path, its) for path, its in edits.items())
    return [change for change in changes if change.new != change.old]


def _home(agent: str) -> Path:
    moved = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}.get(agent, "")
    return Path(os.environ.get(moved) or Path.home() / f".{agent}")


def _files(agent: str) -> tuple[Path, Path]:
    """Where its servers are, and where its hooks are."""
    home = _home(agent)
    if agent == "claude":
        folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home())
        return folder / ".claude.json", home / "settings.json"
    if agent == "gemini":
        return home / "settings.json", home / "settings.json"
    return home / ("config.toml" if agent == "codex" else "mcp.json"), home / "hooks.json"


def _change(agent: str, path: Path, edits: list[Callable[[Any], None]]) -> Change:
    try:
        old = path.read_bytes().decode() if path.exists() else ""
        text = old.removeprefix("\ufeff")
        settings = (
            tomlkit.parse(text) if path.suffix == ".toml" else json.loads(text.strip() or "{}")
        )
        before = repr(settings)
        for edit in edits:
            edit(settings)
    except (AttributeError, TypeError, ValueError) as error:
        raise MemctlError(
            f"{path} is not as expected ({error}), so nothing was changed.",
            "Mend it, or leave that agent out with --agent. Comments cannot be kept in JSON.",
        ) from error
    return Change(
        agent, path, old, old if repr(settings) == before else _dumped(settings, path, old)
    )


def _dumped(settings: Any, path: Path, old: str) -> str:
    if path.suffix == ".toml":
        text = tomlkit.dumps(settings)
        return text.rstrip("\n") + "\n" if text.strip() else ""
    if settings in ({}, {"version": 1}):
        return ""
    indent = re.search(r"^[ \t]+", old, re.M)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False)
    text = text.encode(errors="backslashreplace").decode() + "\n" * (not old or old.endswith("\n"))
    return text.replace("\n", "\r\n") if "\r\n" in old else text


def _command(*args: str, store: Path) -> list[str]:
    script = Path(sys.executable).with_name("memctl")
    program = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "memctl"]
    return [*program, *args, "--store", str(store)]


def _set_server(settings: Any, agent: str, store: Path | None) -> None:
    name = "mcp_servers" if agent == "codex" else "mcpServers"
    if store:
        command, *args = _command("mcp", "--author", agent, store=store)
        if name not in settings:
            settings[name] = tomlkit.table(is_super_table=True) if agent == "codex" else {}
        entry = {"type": "stdio"} if agent == "claude" else {}
        if "memctl" in settings[name]:
            old = settings[name]["memctl"]
            old.update(entry, command=command, args=args + _own_options(old.get("args", [])))
        else:
            settings[name]["memctl"] = {**entry, "command": command, "args": args}
    elif settings.get(name, {}).pop("memctl", None) is not None and not settings[name]:
        del settings[name]


def _own_options(args: list[str]) -> list[str]:
    """Those with which the owner has confined the server."""
    confining = "--namespace", "--project", "-p"
    pairs = zip(["", *args], args, strict=False)
    return [str(it) for last, it in pairs if last in confining or it.split("=")[0] in confining]


def _set_hooks(settings: Any, agent: str, wanted: dict[str, Any]) -> None:
    """Each event keeps the owner's own hooks, in their order."""
    hooks = settings.get("hooks", {})
    had = bool(hooks)
    for event in dict.fromkeys([*hooks, *wanted]):
        groups = hooks.get(event, [])
        if not isinstance(groups, list) or (wanted.get(event) in groups):
            continue
        kept = [*filter(None, map(_without_ours, groups))]
        if event in wanted and not re.search(_HOOK, json.dumps(kept)):
            kept.append(wanted[event])
        if kept:
            hooks[event] = kept
        elif groups:
            del hooks[event]
    if hooks:
        settings["hooks"] = hooks
        if agent == "cursor":
            settings.setdefault("version", 1)
    elif had:
        del settings["hooks"]


def _hooks(agent: str, store: Path, *, mail: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    command = shlex.join(_command("hook", agent, store=store))
    seconds = _SECONDS * (1000 if agent == "gemini" else 1)
    handler = {"type": "command", "command": command, "timeout": seconds}
    for event, moment in DIALECTS[agent].MOMENTS.items():
        group = {"matcher": _TOOLS.get(agent, "") if "Tool" in event else "", "hooks": [handler]}
        if mail or moment != END:
            yield event, {"command": command} if agent == "cursor" else group
    if mail and agent == "claude":
        command = shlex.join(_command("mail", "watch", "--hook", store=store))
        waiting = {"command": command, "timeout": thresholds.REWAKE_SECONDS + 60}
        yield "Stop", {"matcher": "", "hooks": [handler | waiting | {"asyncRewake": True}]}


def _without_ours(group: Any) -> Any:
    if not isinstance(group, dict):  # As in Gemini's list of disabled hooks.
        return group
    handlers = group.get("hooks", [group])
    others = [it for it in handlers if not _OURS.fullmatch(str(it.get("command")))]
    return group if others == handlers else {**group, "hooks": others} if others else None
