"""Reading and editing markdown as text. Everything here is pure."""
