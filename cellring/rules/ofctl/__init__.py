"""Rules in the text form of `ovs-ofctl`: ours written out, and anyone's read in."""
