"""Git-backed markdown memory for coding agents that cannot lose what cost you."""

TYPE_CHECKING = False  # Importing `typing` would take a fifth of a hook's time.
if TYPE_CHECKING:
    from memctl.audit.auditor import Auditor
    from memctl.errors import MemctlError
    from memctl.guard import check_rewrite
    from memctl.memory import Memory

__all__ = ["Auditor", "MemctlError", "Memory", "check_rewrite"]

_HOMES = {
    "Auditor": "audit.auditor",
    "MemctlError": "errors",
    "Memory": "memory",
    "check_rewrite": "guard",
}


def __getattr__(name: str) -> object:
    """Import the public names on first use, so that `import memctl` costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module 'memctl' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"memctl.{_HOMES[name]}"), name)
