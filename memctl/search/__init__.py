"""Finding things in the store, and the brief."""
