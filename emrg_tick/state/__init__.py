"""The state directory: atomic files, locks, and what is kept in them."""
