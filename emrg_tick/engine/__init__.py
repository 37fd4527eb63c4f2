"""The flow of a tick: check, plan, start, record, alert."""
