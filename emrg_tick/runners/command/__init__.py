"""Tasks with `run`: the runner, the supervisor that it starts, and reading a run's result."""
