"""Monte Carlo studies of random faults, with no lab."""
