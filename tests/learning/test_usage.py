import json
import os
import shutil
import subprocess
from statistics import variance

import pytest

from tests.agents import transcript
from tests.helpers import TRAP, commit_files, git

MIGRATE = "Trap: never run `alembic downgrade`; use `make rollback` instead."


@pytest.mark.parametrize(
    ("script", "used"),
    [
        (lambda it: it, None),
        (lambda it: it.hears("Hello"), None),
        (lambda it: it.says("I have renamed the function."), False),
        (lambda it: it.runs("alembic downgrade -1"), False),
        (lambda it: it.hears("Please make rollback").runs("make rollback"), False),
        (lambda it: it.add(transcript.tool("ls", MIGRATE)), False),
        (lambda it: it.runs('grep -r "make rollback" docs'), False),
        (lambda it: it.says("I will edit `make rollback`."), False),
        (lambda it: it.says("Alembic downgrade, for a rollback.").runs("alembic downgrade"), False),
        (lambda it: it.runs("make rollback"), True),
        (lambda it: it.says("See ops/db."), True),
        (lambda it: it.says("I will avoid a downgrade with Alembic, and do a rollback."), True),
    ],
)
def test_what_counts_as_use(memory, session, script, used):
    commit_files(memory, {"notes/ops/db.md": MIGRATE})
    memory.index(keywords=True)
    script(session())
    given = {(it.channel, it.source): it.verdict for it in memory.report(sample=9).sample}
    assert given["brief", "ops/db"] == {None: "pending", False: "ignored", True: "used"}[used]


def test_a_verdict_comes_with_its_transcript_and_outlives_it(memory, session):
    it = session()
    assert memory.report().cite_rate is None
    hits = json.dumps({"results": [{"id": "ops/queue", "confident": True}]})
    call, result = transcript.tool("", hits)
    call["message"]["content"][0]["name"] = "mcp__memctl__recall"
    it.add([call, result]).says("A failed job is retried three times. See ops/backups.")
    assert {name: it.rate for name, it in memory.report().channels.items()} == {
        "brief": 1,
        "recall": 1,
    }
    it.path.unlink()
    assert (memory.report().cite_rate, git(memory, "status", "--porcelain")) == (1, "")


def test_use_ranks_the_brief_and_disuse_removes_nothing(memory, session, night):
    commit_files(memory, {"notes/ops/db.md": MIGRATE})
    before = memory.brief("ops").text.splitlines()
    for _ in range(3):
        session().runs("make rollback")
    night()
    after = [it for it in session().brief.splitlines() if it.startswith("- ")]
    assert sorted(after) == sorted(it for it in before if it.startswith("- "))
    assert [it.rpartition(" ")[2] for it in after[:3]] == ["ops/db]", "ops/backups]", "ops/db]"]


def test_the_holdout(memory, session, cli):
    memory.remember("The bucket is shared", "ops", when=["terraform destroy"], stop=True)
    memory.remember("It is slow", "ops", when=["make all"])
    assert all(session().brief for _ in range(12))
    cli("setup", "--agent", "claude", "--holdout")
    groups = {True: [], False: []}
    while len(groups[False]) < 50:
        if len(groups[False]) == 49:
            assert memory.report().holdout.interval is None
        assert len(groups[True]) < 300
        it = session()
        group = groups[bool(it.brief)]
        group.append(len(group) % 2 + (not it.brief))
        it.says("Done.").add(transcript.person("No, not like that") * group[-1])
        if len(group) == 1:
            assert bool(it.runs("make all").reply) == (TRAP in it.brief)
            assert '"ask"' in json.dumps(it.runs("terraform destroy").reply)
    given, held = groups.values()
    found, difference = memory.report().holdout, sum(given) / len(given) - 1.5
    margin = 1.96 * (variance(given) / len(given) + variance(held) / 50) ** 0.5
    assert (2 < len(given) / len(held) < 4, found.given_sessions) == (True, len(given))
    assert found.interval == pytest.approx((difference - margin, difference + margin), abs=1e-4)
    assert "fewer with memory" in cli("report").out


def test_note_text_stays_text_on_the_page(memory, session, cli, tmp_path):
    markup = '"><img src=x onerror=a()></style><script>b()</script>'
    commit_files(memory, {'notes/<i>"/<u>.md': f"# {markup}", "notes/ops/x.md": f"Trap: {markup}"})
    memory.index(keywords=True)
    session().says("Done.")
    assert cli("report", "--html", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    if browser := shutil.which("chromium"):
        flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
        flags += ["--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        command = [browser, *flags, "--dump-dom", tmp_path / "page.html"]
        page = subprocess.check_output(command, text=True, timeout=120)
    assert page.count("&lt;img src=x") == 2
    assert [it for it in ("<img", "<script", "<u>", "http:", "https:") if it in page] == []
