# Three kinds of traffic across a cable that is cut and then mended.
topology: dcell,4,1
duration: 6s
bandwidth: 50Mbit
traffic:
  - {kind: udp, from: h0, to: h19, rate: 1000}
  - {kind: tcp, from: 0.0, to: 4.3, rate: 20Mbit}
  - {kind: broadcast, from: h5, rate: 50}
events:
  - {at: 2s, fail: h3-h16}
  - {at: 4s, restore: h3-h16}
expect: {outage: 100ms, duplicates: 0}
