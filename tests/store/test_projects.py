from tests.helpers import commit_files, git


def test_unrelated_repositories_of_one_name_are_two_projects(memory, tmp_path, monkeypatch, cli):
    def remember_in(folder):
        monkeypatch.chdir(tmp_path / folder)
        return cli("remember", f"In {folder}", "--json").json["project"]

    for folder in ("a/api", "b/api"):
        (tmp_path / folder / "web").mkdir(parents=True)
        git(tmp_path / folder, "init")
        commit_files(tmp_path / folder, {"x": "x"})
    git(tmp_path / "a/api", "worktree", "add", tmp_path / "fix")
    folders = ["a/api", "a/api/web", "fix", "b/api", "a/api"]
    assert list(map(remember_in, folders)) == ["api", "api", "api", "b-api", "api"]


def test_projects_match_by_remote_whatever_their_paths(memory, tmp_path, monkeypatch):
    def project_of(folder, url):
        (tmp_path / folder).mkdir()
        git(tmp_path / folder, "init")
        git(tmp_path / folder, "remote", "add", "origin", url)
        monkeypatch.chdir(tmp_path / folder)
        return memory.remember(f"In {folder}", memory.current_project()).project

    assert project_of("one", "git@example.com:acme/shop.git") == "shop"
    assert project_of("two", "https://me:hunter2@example.com/Acme/shop/") == "shop"
    assert project_of("shop", "ssh://git@example.com:2222/other/shop") == "other-shop"
    assert project_of("ops", "git@example.com:acme/operations.git") == "ops"  # It has notes.
    assert "hunter2" not in git(memory, "log", "-p")
