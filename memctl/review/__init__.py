"""The review branch, and the owner's decisions on it."""
