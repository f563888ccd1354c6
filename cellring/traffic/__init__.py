"""Real packets between a lab's hosts, sent and counted from one process on one clock."""
