"""The verifier. It reads cabling and rules, and never asks the router what it meant.

`traffic` picks packets that stand for all the others, and `packets` holds sets of them as bit
masks. `bridge` passes a set through one bridge and `journey` across the fabric. `proof` clears
whole sets at once, `diagnosis` follows single packets, `search` uses the two in turn, and
`verdict` sums up.
"""
