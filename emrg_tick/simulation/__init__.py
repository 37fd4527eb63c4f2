"""Playing a task file against a scripted stretch of time.

The engine is the real one. It is given state in memory, scripted sources and a scripted runner,
so nothing here is a rule of scheduling.
"""
