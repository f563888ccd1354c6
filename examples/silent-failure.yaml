# A cable that drops everything but keeps its carrier. Only BFD can tell.
topology: dcell,4,1
bfd: 100ms
duration: 5s
traffic:
  - {kind: udp, from: 0.0, to: 4.3}
events:
  - {at: 1s, fail: 0.3-4.0, silent: true}
  - {at: 3s, restore: 0.3-4.0}
expect: {outage: 500ms}
