"""Runs the routing function of a user, in a process of its own."""
