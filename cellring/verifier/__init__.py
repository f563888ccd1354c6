"""The verifier. It reads cabling and rules, and never asks the router what it meant.

From the top down:

- `verdict` runs a whole verification and sums it up, in the shapes that `results` declares.
- `packet_classes` chooses the kinds of packet that stand for all the others.
- `search` checks one kind. It uses `proof` to clear whole sets of packets at once, then
  `diagnosis` to follow the remaining packets one at a time.
- `simulator` moves a set of packets across the fabric, and `bridge` through one bridge.
- `bridge` uses `tables` for look-ups, `action_sets` for the order of a bucket's actions,
  `rewrites` for changes to headers, and `conditions` for live ports and hashed choices.
- `faults` says which sets of faults to try.
- `model` holds the fabric with its rules, and `packets` holds sets of packets as bit masks.
"""
