"""The values that every other part passes around, and their wording. Nothing here does I/O.

They are named tuples, because making as many frozen dataclasses took a quarter of a tick's time.
A value is never changed, and nor is a mapping within one, so defaults can be shared.
"""
