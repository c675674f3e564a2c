"""The rules that a change to a note must pass. Pure code, with no model in it."""

from memctl.guard.rules import check_rewrite
from memctl.guard.verdict import Rule, Verdict, Violation

__all__ = ["Rule", "Verdict", "Violation", "check_rewrite"]
