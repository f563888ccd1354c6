# Four fabrics under a shuffle, with none, 5% and 10% of their cables failed.
# cellring drill shuffle-grid.yaml -o results
name: Shuffle under failed cables
matrix:
  topology: ["dcell,4,1", "bcube,4,1", "hypercube,4", "fattree,4"]
  failed_cables: [0%, 5%, 10%]
repeats: 3
routing: ecmp
bandwidth: 2Mbit
duration: 60s
traffic:
  # The DCell has 20 servers and the others 16, so the same 16 take part in each.
  - kind: shuffle
    among: [h0, h1, h2, h3, h4, h5, h6, h7, h8, h9, h10, h11, h12, h13, h14, h15]
    bytes: 20kB
    at: 0.5s  # once the routes have been repaired
events:
  - {at: 0s, fail: {random: cable, count: "${failed_cables}"}}
# A fat-tree's server has one cable. finished_percent.svg shows the flows that are lost with it.
expect: {partitions: allowed}
