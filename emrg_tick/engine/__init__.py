"""The tick's flow (check, plan, start, record, alert), and the other changes to state."""
