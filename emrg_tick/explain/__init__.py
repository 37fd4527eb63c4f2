"""Pure answers for `why`, `forecast` and statistics, built on the rules."""
