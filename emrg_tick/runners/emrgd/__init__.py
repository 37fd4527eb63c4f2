"""Tasks without `run`: the EMRG daemon's protocol, its rounds and its timer."""
