"""Rules in the text form of `ovs-ofctl`: `render` writes ours, and `parse` reads anyone's.

`parse` hands the parts of a line to `parse_match`, `parse_actions` and `parse_groups`. Single
actions are read by `parse_outputs`, `parse_writes` and `parse_tags`, and are checked with the help
of `action_context` and `prerequisites`. `lines`, `words` and `parse_fields` hold the small parts.
"""
