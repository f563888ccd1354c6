# The fault-tolerance experiment on the original 20-server DCell testbed (Guo et al., 2008).
name: The DCell testbed experiment
topology: dcell,4,1
routing: native
bandwidth: 50Mbit
duration: 120s
traffic:
  - {kind: tcp, from: 0.0, to: 4.3}
events:
  - {at: 34s, fail: 0.3-4.0}
  - {at: 42s, restore: 0.3-4.0}
  - {at: 104s, fail: 0.3}
expect: {outage: 100ms, throughput: 30Mbit}
