import json

from benchmarks.quality import BASELINE, SLACK, measure, worse
from tests.helpers import REPOSITORY, git


def test_quality_has_not_fallen_below_its_baseline():
    figures, baseline = measure(), json.loads(BASELINE.read_text())
    assert figures.keys() == baseline.keys()
    assert worse(figures, baseline, SLACK) == [], figures


def test_the_baseline_has_only_ever_moved_the_good_way():
    path, current = BASELINE.relative_to(REPOSITORY), json.loads(BASELINE.read_text())
    for commit in git(REPOSITORY, "log", "--format=%H", "--", path, check=False).split():
        assert worse(current, json.loads(git(REPOSITORY, "show", f"{commit}:{path}"))) == []


def test_worse_knows_both_directions():
    baseline = {"mrr": 0.8, "brief_stale": 0.1, "answered": 0.5}
    assert worse({"mrr": 0.9, "brief_stale": 0.0, "answered": 0.5}, baseline) == []
    assert worse({"mrr": 0.7, "brief_stale": 0.11}, baseline, 0.05) == list(baseline)
