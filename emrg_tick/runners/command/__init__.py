"""Tasks with `run`: the runner, and all that it exchanges with a run's supervisor."""
