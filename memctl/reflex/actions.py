"""What an agent is about to do: a shell command as its steps, or an edit as its files."""

import os
import re

from memctl import thresholds

_PIECE = (
    r"""'[^']*'|"(?:\\.|[^"\\])*"|&&|\|\||\$\(|[;|\n()`]|>>?|(?<!>)&(?!>)"""
    r"""|(?:\\.|[^\s;|()`'">&\\])+"""
)
_BETWEEN = frozenset({"&&", "||", ";", "|", "&", "\n", "(", ")", "$(", "`"})
_WRAPPERS = frozenset(
    "sudo doas env time nice nohup exec command xargs npx bunx uvx do then".split()
)
_LOOKING = frozenset(
    """ls cat less head tail grep rg ag find fd wc du df ps top free stat file tree which type pwd
    cd echo printf diff jq awk sort uniq man journalctl dig nslookup ping date whoami id
    true sleep""".split()
)
_LOOKING_VERBS = frozenset(
    """status log logs diff show list ls ps get describe info history view cat inspect version top
    blame fetch search help lint validate explain outdated whoami select count plan template
    preview report dry check""".split()
)
_LOOKING_FLAGS = "--help", "--version", "--dry-run", "--list", "--check", "--describe", "--status"
_RECORDING = frozenset({"commit", "add", "switch", "branch", "tag"})
_MESSAGES = frozenset({"-m", "-am", "--message", "--title", "--body"})


class Step:
    """One simple command."""

    def __init__(self, words: list[str], *, piped: bool = False) -> None:
        self.words = words
        self._piped = piped
        own = [it for it in words if it not in _WRAPPERS and not re.match(r"\w+=", it)]
        self.program = own[0].rpartition("/")[2] if own else ""
        plain = [it for it in own[1:] if it[0] != "-"][:3]
        plain += [it[2:] for it in own if it in _LOOKING_FLAGS]
        verbs = [it.lower().partition("-")[0] for it in plain]
        sending = (re.match(r"-[XdFT]|--(?:data|request|json)", it) for it in own)
        self.only_looks = ">" not in words and (
            (self.program in _LOOKING and not {"-delete", "-exec"} & set(words))
            or (self.program == "sed" and not self._edits_in_place)
            or (self.program == "git" and not _RECORDING.isdisjoint(verbs[:1]))
            or not _LOOKING_VERBS.isdisjoint(verbs)
            or self.program == "memctl"
            or (self.program == "curl" and not any(sending))
        )
        """Whether it seems to change nothing that matters."""

    @property
    def written(self) -> list[str]:
        """The files that it writes."""
        targets = [
            after
            for before, after in zip(self.words, self.words[1:], strict=False)
            if before == ">"
        ]
        editor = self.program in ("tee", "vi", "vim", "nano") or self._edits_in_place
        return targets + (self.words[-1:] if editor else [])

    @property
    def only_quotes(self) -> bool:
        """Whether the commands in it are text, as in `grep "rm -rf"`."""
        prints = self.program in ("echo", "printf") and not self._piped
        return prints or self.program in ("grep", "rg", "ag", "man", "memctl")

    @property
    def _edits_in_place(self) -> bool:
        return self.program in ("sed", "perl") and any(re.match(r"-\w*i", it) for it in self.words)


class Action:
    """A command, or the paths of an edit."""

    def __init__(self, command: str = "", paths: list[str] | None = None) -> None:
        self.command = command[: thresholds.ACTION_CHARS].replace("\\\n", " ")
        self.steps = _steps(self.command)
        self.paths = [*(paths or []), *(path for step in self.steps for path in step.written)]

    @property
    def folders(self) -> list[str]:
        """Where it goes, or writes."""
        entered = [step.words[-1] for step in self.steps if step.program == "cd"]
        return list(map(os.path.expanduser, [*entered, *map(os.path.dirname, self.paths)][:10]))


def words_of(text: str) -> list[str]:
    """The words of one command, with quotes opened, and `--name=value` as two."""
    return [it for word in text.split() for it in _apart(word.strip("'\"`;,"))]


def _steps(command: str) -> list[Step]:
    """A quoted command, as after `ssh` or `sh -c`, counts as part of the one around it."""
    steps: list[Step] = []
    words: list[str] = []
    for piece in [*re.findall(_PIECE, command), ";"]:
        if piece in _BETWEEN:
            steps += [Step(_without_noise(words), piped=piece == "|")] if words else []
            words = []
        elif not (piece[0] in "'\"" and _MESSAGES.intersection(words[-1:])):
            words += [">"] if piece[0] == ">" else words_of(piece)
            for inner in re.findall(r"\$\(([^()]*)\)", piece) if piece[0] == '"' else ():
                steps += _steps(inner)
    return steps


def _without_noise(words: list[str]) -> list[str]:
    """Less `2>&1` and `>/dev/null`, which write no file."""
    return re.sub(r"(?: [12])? > (?:[12]|/dev/null)(?= |$)", "", " ".join(words)).split()


def _apart(word: str) -> list[str]:
    return list(filter(None, word.split("=", 1) if word.startswith("--") else [word]))
