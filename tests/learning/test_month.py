"""A scripted month, from repeated capture to lesson to skill, and the figures that follow."""

from tests.agents.conftest import context
from tests.helpers import ABOUT_QUEUE, NEW_SUBJECT, TRAP, git

REPEATS = [
    "Never run `npm install` here, use `pnpm install --frozen-lockfile` instead",
    "`npm install` breaks this repository: use pnpm install instead",
    "Don't use npm install, always install with pnpm",
]


def test_a_month(memory, night, clock, session, cli, repo, tmp_path, monkeypatch):
    assert cli("report", "--json").json["cite_rate"] is None

    # Days 1 to 3: the same thing is captured three times. Four captures are accepted.
    for day, text in zip((29, 28, 27), REPEATS, strict=True):
        clock.go_back(day)
        memory.remember(text, "ops")
        assert len(night().lessons) == (day == 27)
    (proposed,) = (it for it in memory.proposals() if it.kind == "lesson")
    lesson = proposed.captures[0]
    assert (lesson.text, lesson.document.strings("when")) == (REPEATS[0], ["npm install"])
    assert "Lesson:" not in memory.brief("ops").text
    memory.accept(None)
    assert f"Lesson: {lesson.text}" in memory.brief("ops").text

    # Day 10: one capture is accepted, one is rejected, and one rewrite is refused.
    clock.go_back(20)
    memory.remember(ABOUT_QUEUE, "ops")
    memory.remember(NEW_SUBJECT, "ops")
    night()
    memory.accept(["ops/queue"])
    memory.reject(memory.proposals()[0].id)
    assert not memory.propose("ops/backups", "# Backups\n").verdict.ok

    # Days 15 to 18: four sessions ignore the brief and get the lesson. Three of them then use it.
    for day in (15, 14, 13, 12):
        clock.go_back(day)
        it = session().hears("Add a date library").runs("npm install dayjs")
        assert lesson.text in context(it.reply)
        it.runs("pnpm install --frozen-lockfile") if day > 12 else it.says("Done.")
        assert len(night().skills) == (day <= 13)
    others = it.brief.partition("## Notes")[0].count("\n- ") - 1
    session("codex")  # It leaves no transcript, so its brief is pending.

    # Day 20: the lesson becomes a skill, accepted from a linked worktree.
    clock.go_back(10)
    git(repo, "worktree", "add", tmp_path / "linked")
    monkeypatch.chdir(tmp_path / "linked")
    (offer,) = cli("skill", "list", "--json").json["skills"]
    assert (offer["sessions"], cli("skill", "accept", offer["id"]).code) == (3, 0)
    skill = (repo / ".claude/skills" / offer["name"] / "SKILL.md").read_text()
    assert skill.startswith(f"---\nname: {offer['name']}\ndescription: ")
    assert (repo / ".agents/skills" / offer["name"] / "SKILL.md").read_text() == skill
    assert (lesson.text in skill, lesson.text in memory.brief("ops").text) == (True, False)
    assert (night().skills, night().lessons) == ([], [])

    clock.go_back(0)
    report, given = cli("report", "--json").json, others + 1
    assert report["channels"] == {
        "action": {"count": 3, "of": 4, "rate": 0.75, "pending": 0},
        "brief": {"count": 0, "of": 4 * given, "rate": 0, "pending": given},
    }
    assert report["cite_rate"] == round(3 / (4 + 4 * given), 4)
    assert {name: it["count"] for name, it in report["agents"].items()} == {"claude": 4, "codex": 1}
    assert {"source": "ops/backups", "text": TRAP, "given": 4} in report["never_used"]
    wanted = {"sessions": 5, "written_per_used": 6, "rewrites_refused": 1, "traps_held": given}
    wanted |= {"accept_rate": round(5 / 6, 4), "question_rate": 0, "care_agreement": None}
    assert {name: report[name] for name in wanted} == wanted
    assert [n for n in report["growth"]["by_day"].values() if n] == [1, 1, 2, 2]
    assert cli("report", "--days", "14", "--json").json["channels"]["action"]["rate"] == 0.5
    assert "> pnpm install --frozen-lockfile" in cli("report", "--sample", "99").out
    assert "75% (3 of 4)" in cli("report").out
