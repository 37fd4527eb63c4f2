"""Run scheduled agents on a cadence, and wake them early when there is work."""

__version__ = "0.4.0"
