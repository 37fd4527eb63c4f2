"""Commands and rendering. No rules live here."""
