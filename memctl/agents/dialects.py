"""How each agent tells a hook what is happening, and how it wants the answer."""

import re
from collections.abc import Mapping

from memctl.reflex.actions import Action

START, PROMPT, BEFORE, AFTER, END = "start", "prompt", "before", "after", "end"
Json = Mapping[str, object]

_SHELLS = frozenset({"bash", "shell", "run_shell_command", "exec_command", "local_shell"})
_EDITORS = frozenset(
    "edit multiedit write notebookedit write_file replace apply_patch strreplace".split()
)


class Event:
    """One event, whichever agent it came from. Whatever is missing or of another type is empty."""

    def __init__(self, data: Json, moments: Mapping[str, str]) -> None:
        self.name = _text(data, "hook_event_name")
        self.moment = moments.get(self.name, "")
        self.session = _text(data, "session_id", "conversation_id")
        self.reader = _text(data, "agent_id")
        """Which subagent it is, if it is one."""
        self.transcript = _text(data, "transcript_path")
        self.source = _text(data, "source", "reason")
        self.prompt = _text(data, "prompt")
        roots = data.get("workspace_roots")
        self.folder = _text(data, "cwd") or (
            str(roots[0]) if isinstance(roots, list) and roots else "."
        )
        self._data = data

    @property
    def action(self) -> Action | None:
        """The command or edit, if the event is about one."""
        tool, given = _text(self._data, "tool_name").lower(), _table(self._data, "tool_input")
        command = _text(given, "command", "cmd", "input", "patch")
        if tool in _SHELLS:
            return Action(command)
        if tool not in _EDITORS:
            return None
        patched = re.findall(r"(?m)^\*\*\* (?:Update|Add|Delete) File: (.+)", command)
        return Action("", patched or [_text(given, "file_path", "notebook_path", "path")])

    @property
    def failure(self) -> str:
        """What a command said, if it failed."""
        data = self._data
        if data.get("is_interrupt") or _text(data, "tool_name").lower() not in _SHELLS:
            return ""
        response = _table(data, "tool_response")
        said = _text(data, "tool_response") or _text(
            response, "stderr", "llmContent", "output", "stdout"
        )
        error = _text(data, "error", "error_message") or _text(_table(response, "error"), "message")
        failed = response.get("exit_code") or re.search(r"(?i)exit(?:ed with)? code:? [1-9]", said)
        return f"{error}\n{said}" if error or failed else ""


class Claude:
    """Claude Code. The others are told by how they differ."""

    MOMENTS: Mapping[str, str] = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PreToolUse": BEFORE,
        "PostToolUseFailure": AFTER,
        "SessionEnd": END,
    }
    LOADS: tuple[str, ...] = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
    """The files that it reads by itself, from its folder and each one above."""
    CAN_ASK = True
    """Whether the user can be asked. If not, a stop refuses once, and a second try goes through."""
    HEARS_BEFORE = True
    """Whether context can be added before a tool runs. If not, it comes after."""

    def tell(self, event: Event, text: str) -> Json:
        """Add context. No permission is ever granted."""
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}

    def stop(self, event: Event, text: str) -> Json:
        """Step in before a tool runs."""
        decision = {
            "permissionDecision": "ask" if self.CAN_ASK else "deny",
            "permissionDecisionReason": text,
        }
        context = {"additionalContext": text} if self.CAN_ASK else {}
        return {"hookSpecificOutput": {"hookEventName": event.name, **decision, **context}}


class Codex(Claude):
    """Codex CLI."""

    MOMENTS: Mapping[str, str] = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PreToolUse": BEFORE,
        "PostToolUse": AFTER,
    }
    LOADS = ("AGENTS.md", ".codex/AGENTS.md")
    CAN_ASK = False


class Cursor(Claude):
    """Cursor."""

    MOMENTS: Mapping[str, str] = {
        "sessionStart": START,
        "beforeSubmitPrompt": PROMPT,
        "preToolUse": BEFORE,
        "postToolUseFailure": AFTER,
    }
    LOADS = ("AGENTS.md", "CLAUDE.md")
    CAN_ASK = False

    def tell(self, event: Event, text: str) -> Json:
        return {"additional_context": text}

    def stop(self, event: Event, text: str) -> Json:
        return {"permission": "deny", "agent_message": text, "user_message": text}


class Gemini(Claude):
    """Gemini CLI."""

    MOMENTS: Mapping[str, str] = {
        "SessionStart": START,
        "BeforeAgent": PROMPT,
        "BeforeTool": BEFORE,
        "AfterTool": AFTER,
    }
    LOADS = ("GEMINI.md", ".gemini/GEMINI.md")
    CAN_ASK = HEARS_BEFORE = False

    def stop(self, event: Event, text: str) -> Json:
        return {"decision": "deny", "reason": text}


DIALECTS = {"claude": Claude(), "codex": Codex(), "cursor": Cursor(), "gemini": Gemini()}


def _text(data: Json, *keys: str) -> str:
    for value in map(data.get, keys):
        if value and isinstance(value, str | list):
            text = value if isinstance(value, str) else " ".join(map(str, value))
            return text.encode(errors="replace").decode().replace("\0", " ")
    return ""


def _table(data: Json, key: str) -> Json:
    value = data.get(key)
    return value if isinstance(value, dict) else {}
