"""Files, locks, processes and threads, made to behave alike on every platform."""
