"""Traps in any git repository: guarding a change, finding what was lost, and putting it back."""
