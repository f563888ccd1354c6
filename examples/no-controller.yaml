# With the controller dead, the bridges alone survive three cuts, each on the stream's new path.
topology: hypercube,4
duration: 7s
traffic:
  - {kind: udp, from: 0000, to: 1111, name: corner to corner}
  - {kind: broadcast, from: 0101}
events:
  - {at: 1s, fail: controller}
  - {at: 2s, fail: {used_by: corner to corner}}
  - {at: 3s, fail: {used_by: corner to corner}}
  - {at: 4s, fail: {used_by: corner to corner}}
  - {at: 5s, restore: controller}
expect: {outage: 100ms}
