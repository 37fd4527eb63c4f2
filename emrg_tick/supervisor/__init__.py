"""One run of a command, in a process of its own: starting it, following it and judging it."""
