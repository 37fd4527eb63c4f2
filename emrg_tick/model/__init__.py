"""The values that every other part passes around, and their wording. Nothing here does I/O."""
