"""The night: file each capture, draft, guard, and rebuild the review branch."""
