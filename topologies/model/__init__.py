"""What every fabric has: wiring, names, addresses, faults and rings."""
