"""What a hook needs, straight from the index as it is.

A hook has about 15 ms for all its work, so this package and what it imports use only the cheap
part of the standard library: no `typing`, `pathlib`, `dataclasses` or `hashlib`, and no pattern
that is compiled before it is needed.
"""
