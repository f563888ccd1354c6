"""The verifier. It reads cabling and rules, and never asks the router what it meant.

From the top down:

- `verdict` runs a whole verification, and `violations` sums it up in the shapes that `results`
  declares. `changes` compares two sets of rules, and `diagnosis` traces one packet.
- `intent` says what is asked of each packet. `intent_entries` reads that from the user's words.
- `coverage` chooses the `packet_classes` that stand for all the others. It uses `field_usage`,
  and `header_classes` to divide the `header_sets` of each pair of servers.
- `schedule` first tries `short_cuts` that clear a whole class: `proof` over `merged_sources`,
  `broadcast_proof`, and the `likeness` of ARP to IPv4. `limits` refuses what would not fit.
- `search` checks any other class. It uses `proof` to clear whole sets of packets at once, then
  follows the remaining packets all the way, for `judging`.
- The proofs use `reach` and `fixpoint` to work over the packets' ways, and so does `hop_counts`.
- `simulator` moves a set of packets across the fabric, and `bridge` through one bridge.
  `wildcards` lets one pass through a bridge serve for many headers.
- `bridge` uses `tables` for look-ups, `action_sets` for the order of a bucket's actions,
  `rewrites` for changes to headers, and `conditions` for live ports and hashed choices.
- `faults` says which sets of faults to try.
- `model` holds the fabric with its rules, and `packets` holds sets of packets as bit masks.
"""
