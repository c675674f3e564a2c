"""Mail between agents. Only the front ends import this.

Hooks read `cabinet` and `seats`, so those two keep to the quick part of the standard library.
"""
