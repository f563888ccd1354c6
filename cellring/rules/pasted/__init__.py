"""What a user pasted from stock Mininet's prompt: `net`, `dump` and `dpctl dump-flows`.

`network` reads the cabling, `addresses` the hosts' addresses, and `dumps` each switch's rules.
"""
