"""`model pull` and `model list`."""

from pathlib import Path
from typing import Annotated

import typer

from memctl.choice import Choice
from memctl.cli import output
from memctl.cli.options import AsJson, StorePath, memory_if_any
from memctl.cli.shapes import Json
from memctl.models import hub

app = typer.Typer(help="Download and list the local models.", no_args_is_help=True)


@app.command()
def pull(
    name: Annotated[
        str | None,
        typer.Argument(help="A hub name or GGUF path. Default: all that the night uses."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Download it again.")] = False,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Download models, converting to GGUF where the publisher offers none."""
    choice = _choice(store)
    wanted = [name] if name else choice.local_names
    if not name and not hub.has_llama():
        output.hint(f"Only the embedder can run without llama.cpp. {hub.INSTALL_LLM}")
        wanted = [choice.names["embedder"]]
    for model in wanted:
        hub.pull(model, output.hint, embedder=model == choice.names["embedder"], force=force)
    _print([_describe(model, choice) for model in wanted], as_json)
    if name and name not in choice.names.values():
        output.hint(
            "To write with it, set `writer` under [models] in memctl.toml, or MEMCTL_MODEL."
        )


@app.command("list")
def list_models(store: StorePath = None, as_json: AsJson = False) -> None:
    """Show the model for each role, and any others on this machine."""
    choice = _choice(store)
    names = dict.fromkeys([*choice.names.values(), *hub.pulled()])
    _print([_describe(name, choice) for name in names], as_json)


def _choice(store: Path | None) -> Choice:
    memory = memory_if_any(store)
    return memory.model_choice if memory else Choice().with_environment()


def _describe(name: str, choice: Choice) -> Json:
    path = hub.locate(name)
    roles = [role for role, model in choice.names.items() if model == name]
    return {
        "name": name,
        "roles": roles,
        "path": path and str(path),
        "bytes": path and path.stat().st_size,
        "server": choice.server if choice.server and roles == ["writer"] else None,
    }


def _print(models: list[Json], as_json: bool) -> None:
    if as_json:
        output.emit({"models": models})
        return
    rows = []
    for model in models:
        here = f"{model['bytes'] / 1e6:,.0f} MB" if model["path"] else "not pulled"
        rows.append((model["name"], ", ".join(model["roles"]), model["server"] or here))
    output.columns(rows)
