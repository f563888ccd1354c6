"""A lab: a Mininet network and its controller, in namespaces of their own.

`client` runs in the user's process. Everything under `inside` runs within the lab.
"""
