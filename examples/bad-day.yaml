# Every server talks while a cable flaps, two more fail at random, and a whole cell goes dark.
topology: dcell,3,2
routing: native
broadcast: hierarchical
duration: 10s
seed: 7
traffic:
  - {kind: permutation, rate: 2}
  - {kind: broadcast, from: 0.0.0, rate: 2}
events:
  - {at: 1s, flap: 0.0.0-0.1.0, times: 3, every: 400ms}
  - {at: 3s, fail: {random: cable, count: 2}}
  - {at: 5s, fail: 12.*}
  - {at: 7s, restore: all}
expect: {loss: 25%}
