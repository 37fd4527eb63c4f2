"""The task file: reading it with positions, validating it and editing it."""
