"""The verifier. It reads cabling and rules, and never asks the router what it meant.

From the top down:

- `verdict` runs a whole verification, and `violations` sums it up in the shapes that `results`
  declares. `changes` compares two sets of rules, and `diagnosis` traces one packet.
- `intent` says what is asked of each packet. `intent_entries` reads that from the user's words.
- `coverage` chooses the `packet_classes` that stand for all the others. It uses `field_usage`,
  and `header_classes` to divide the `header_sets` of each pair of servers.
- `search` checks one class. It uses `proof` to clear whole sets of packets at once, then follows
  the remaining packets all the way, for `judging`.
- `simulator` moves a set of packets across the fabric, and `bridge` through one bridge.
- `bridge` uses `tables` for look-ups, `action_sets` for the order of a bucket's actions,
  `rewrites` for changes to headers, and `conditions` for live ports and hashed choices.
- `faults` says which sets of faults to try.
- `model` holds the fabric with its rules, and `packets` holds sets of packets as bit masks.
"""
