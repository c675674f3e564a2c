"""The parts of `Memory`. A command that must start quickly loads only the one that it needs."""
