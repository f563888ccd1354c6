"""What a fabric needs changed in stock Mininet. The topologies themselves are in `topo`."""
