"""The values that every other part passes around, and their wording. Nothing here does I/O.

A value is never changed, and nor is a mapping within one, so defaults can be shared.
"""
