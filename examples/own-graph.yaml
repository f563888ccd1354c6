# Any connected graph will do. The path is relative to this file.
topology: backbone.edges
duration: 4s
traffic:
  - {kind: incast, to: Den Haag}
  - {kind: broadcast, from: Tromsø}
events:
  - {at: 1s, fail: London-Den Haag}
  - {at: 2s, fail: Zürich}
# The two faults leave four cities with no path to Den Haag, which no forwarding could help.
expect: {outage: 250ms, partitions: allowed}
