import json
import shutil
import subprocess
import tomllib

import pytest

from tests.helpers import TRAP, write_files

OWN = {
    "hooks": {
        "SessionStart": [{"matcher": "", "hooks": [{"type": "command", "command": "echo é"}]}]
    }
}
FILES = {
    ".claude/settings.json": json.dumps({"model": "x", **OWN}, indent=4, ensure_ascii=False) + "\n",
    ".claude.json": json.dumps({"mcpServers": {"other": {"command": "x"}}}, indent=2),
    ".claude/projects/-x/memory/MEMORY.md": "Its own memory\n",
    ".codex/config.toml": '# Mine\nmodel = "x"  # keep\n\n[mcp_servers.other]\ncommand = "x"\n',
    ".cursor/argv.json": "{}",
    ".gemini/settings.json": json.dumps({"hooks": {"enabled": True}}, indent="\t"),
}


def contents(home):
    return {str(it.relative_to(home)): it.read_text() for it in home.rglob("*") if it.is_file()}


def test_twice_is_once_and_remove_undoes_it(memory, home, cli, repo):
    write_files(home, FILES)
    assert ("+" in cli("setup", "--dry-run").out, contents(home)) == (True, FILES)
    assert cli("setup", "--json").json["agents"] == ["claude", "codex", "cursor", "gemini"]
    once = contents(home)
    assert (cli("setup", "--json").json["changed"], contents(home)) == ([], once)
    own, ours = json.loads(once[".claude/settings.json"])["hooks"]["SessionStart"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(repo)})
    said = subprocess.check_output(
        ours["hooks"][0]["command"], shell=True, input=event, env={}, text=True
    )
    assert ([own], TRAP in said) == (OWN["hooks"]["SessionStart"], True)
    cli("setup", "--remove")
    assert contents(home) == FILES


def test_a_file_that_cannot_be_read_stops_everything(memory, home, cli):
    files = FILES | {".gemini/settings.json": "// mine\n{}"}
    write_files(home, files)
    assert ("--agent" in cli("setup").err, contents(home)) == (True, files)


def test_harvest_is_offered_and_off_until_asked_for(memory, cli):
    assert "--harvest" in cli("setup", "--agent", "claude").err
    cli("setup", "--agent", "claude", "--harvest")
    assert "harvest = true" in (memory.store.root / "memctl.toml").read_text()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_real_agent_sees_the_server(memory, cli, agent, monkeypatch):
    if not shutil.which(agent):
        pytest.skip(f"{agent} is not on the PATH")
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    cli("setup", "--agent", agent)
    assert f"mcp --author {agent}" in subprocess.check_output(
        [agent, "mcp", "list"], text=True, timeout=120
    )


def test_the_owners_own_wiring_is_kept(memory, home, cli):
    own = {"hooks": [{"type": "command", "command": "log-it; memctl hook claude"}]}
    server = {"command": "old", "args": ["mcp", "--namespace", "work", "--project=api"]}
    scattered = '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"\n'
    files = {
        ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [own]}}),
        ".claude.json": json.dumps({"mcpServers": {"memctl": server}}),
        ".codex/config.toml": scattered,
        ".gemini/settings.json": json.dumps({"hooks": {"disabled": ["x"]}}),
    }
    write_files(home, files)
    assert cli("setup").code == 0
    now = contents(home)
    assert json.loads(now[".claude/settings.json"])["hooks"]["SessionStart"] == [own]
    assert (
        json.loads(now[".claude.json"])["mcpServers"]["memctl"]["args"][-3:] == server["args"][1:]
    )
    assert tomllib.loads(now[".codex/config.toml"])["mcp_servers"]["memctl"]["args"][0] == "mcp"
    cli("setup", "--remove")
    assert tomllib.loads(contents(home)[".codex/config.toml"]) == tomllib.loads(scattered)
    assert "log-it" in contents(home)[".claude/settings.json"]
