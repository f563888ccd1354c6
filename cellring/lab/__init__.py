"""A lab: a Mininet network and its controller, in namespaces of their own.

`api.Lab` runs in the user's process, and sends `requests` to the keeper. The keeper, and
everything else under `inside`, runs within the lab.
"""
