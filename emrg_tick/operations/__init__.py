"""What the commands other than a tick do."""
