# For scripts/kernel-drill. Emulation is slow, hence the gentle rates.
topology: hypercube,2
datapath: kernel
duration: 12s
traffic:
  - {kind: udp, from: h0, to: h1, rate: 20}
  - {kind: broadcast, from: h0, rate: 5}
events:
  - {at: 2s, fail: controller}
  - {at: 5s, fail: h0-h1}
expect: {outage: 2s}
