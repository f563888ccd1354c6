# An all-reduce and a bulk broadcast, over the ring and over a tree, with a cable cut in mid-run.
# cellring drill ring-or-tree.yaml -o results
name: Ring or tree
topology: hypercube,4
bandwidth: 5Mbit
matrix:
  algorithm: [ring, tree]
  work:
    - {kind: all-reduce, bytes: 500kB, algorithm: "${algorithm}"}
    - {kind: broadcast, from: h0, bytes: 500kB, algorithm: "${algorithm}"}
repeats: 3
traffic: ${work}
events:
  - {at: 0.4s, fail: h0-h1}  # both the ring and the tree use it
