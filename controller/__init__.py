"""Fabric and faults in, OpenFlow rules out: a pure core and one small Ryu app around it."""
