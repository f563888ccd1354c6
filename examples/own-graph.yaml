# Any connected graph will do. The path is relative to this file.
topology: backbone.edges
duration: 4s
traffic:
  - {kind: incast, to: Den Haag}
  - {kind: broadcast, from: Tromsø}
events:
  - {at: 1s, fail: London-Den Haag}
  - {at: 2s, fail: Zürich}
expect: {outage: 250ms}
