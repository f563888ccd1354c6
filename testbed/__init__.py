"""What touches the machine or the user: labs, traffic, drills and the command line."""
