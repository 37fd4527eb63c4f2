"""The rules. Everything here is pure: values go in, and new values come out with reasons."""
