"""Claude Code transcripts, as the agent writes them."""

import json
import uuid
from datetime import UTC, datetime

DENIED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def person(text, **more):
    return [{"type": "user", "message": {"content": text}, **more}]


def agent(text):
    return [{"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}]


def tool(command, output="", *, failed=False):
    id = str(uuid.uuid4())
    use = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
    return [{"type": "assistant", "message": {"content": [use]}}, *person([result])]


def write(home, folder, session, *parts, at=None):
    path = home / ".claude/projects/-x" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    common = {"cwd": str(folder), "timestamp": (at or datetime.now(UTC)).isoformat()}
    lines = (json.dumps(common | record) for part in parts for record in part)
    path.write_text("\n".join(lines) + '\n{"type": "user", "mess')
    return path
