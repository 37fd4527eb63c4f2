"""Tasks without `run`: the EMRG daemon's protocol, its runs and its timer."""
