"""OpenFlow rules as plain values, as `ovs-ofctl` text, and as folders of files."""
