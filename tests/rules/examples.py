"""Rule text for bridge s0, with what Open vSwitch makes of it.

The offline tests hold our reader to these, and the lab tests hold Open vSwitch to them.
"""

GROUP_1 = "group_id=1,type=all,bucket=2"

# Each is (text, a plainer text with the same meaning).
SAME_MEANING = [
    ("in_port=1,in_port=2,actions=3", "in_port=2,actions=3"),
    ("tcp,udp,actions=3", "udp,actions=3"),
    ("ip,arp,actions=3", "arp,actions=3"),
    ("tcp,tp_dst=80,udp,udp_dst=53,actions=3", "udp,tp_dst=53,actions=3"),
    ("ip,nw_dst=10.0.0.1,ip_dst=11.0.0.0/8,actions=3", "ip,nw_dst=11.0.0.0/8,actions=3"),
    ("arp,arp_tpa=10.0.0.1,nw_dst=10.0.0.2,actions=3", "arp,arp_tpa=10.0.0.2,actions=3"),
    ("reg0=1/1,reg0=2/2,actions=3", "reg0=2/2,actions=3"),
    ("reg1=7,xreg0=0x100000002,actions=3", "reg0=1,reg1=2,actions=3"),
    ("in_port=1,in_port=*,actions=3", "actions=3"),
    ("dl_vlan=1,dl_vlan_pcp=2,dl_vlan=4,actions=3", "vlan_tci=0x5004,actions=3"),
    ("vlan_tci=0x2000/0xe000,actions=3", "actions=3"),
    ("tcp,tcp_flags=+syn-ack,actions=3", "tcp,tcp_flags=0x2/0x12,actions=3"),
    ("xreg0=1,actions=2\nreg0=0,reg1=1,actions=3", "xreg0=1,actions=3"),
    ("table:255,actions=3", "table=0,actions=3"),
    ("table=010,actions=goto_table:011", "table=10,actions=goto_table:11"),
    ("ip,nw_dst=10.0.0.0/010,actions=3", "ip,nw_dst=10.0.0.0/10,actions=3"),
    ("actions=resubmit(2,255)", "actions=resubmit:2"),
    ("actions=mod_vlan_vid:5,2", "actions=push_vlan:0x8100,set_field:4101->vlan_vid,2"),
    ("actions=mod_vlan_pcp:5,2", "actions=push_vlan:0x8100,set_field:5->vlan_pcp,2"),
    ("dl_vlan=1,actions=mod_vlan_vid:5,2", "dl_vlan=1,actions=set_field:4101->vlan_vid,2"),
    ("ip4 importance:1 actions=2 3", "ip,actions=2,3"),
    ("reg0[0..3]=5,reg0[8]=1,actions=3", "reg0=0x105/0x10f,actions=3"),
    ("actions=output:NXM_NX_REG0", "actions=output:reg0[0..31]"),
    ("nw_dst=10.0.0.1,actions=3", "actions=3"),
    ("actions=resubmit(,2", "actions=resubmit(,2)"),
    ("sctp6,ipv6_dst=fe80::1/10,actions=3", "ipv6,nw_proto=132,ipv6_dst=fe80::/ffc0::,actions=3"),
    (
        "icmp6,icmp_type=135,nd_target=::1,actions=3",
        "icmp6,icmpv6_type=135,nd_target=::1/128,actions=3",
    ),
    ("actions=clone(mod_dl_src:0:0:0:0:0:1,2),normal", "actions=clone(load:1->eth_src[],2),65530"),
    ("ip,actions=load:0xff->nw_tos[]", "ip,actions=mod_nw_tos:0xfc"),
]

# Each is (a line that Open vSwitch refuses, a part of our reason).
REFUSED_FLOWS = [
    ("actions=strip_vlan,2", "strip_vlan needs dl_vlan"),
    ("dl_vlan=1,actions=pop_vlan,pop_vlan", "pop_vlan needs dl_vlan"),
    ("actions=set_field:4101->vlan_vid", "set_field needs dl_vlan"),
    ("dl_vlan=1,actions=set_field:5->vlan_vid", "write 0x1005"),
    ("dl_vlan=1,actions=push_vlan:0x8100,push_vlan:0x8100", "third VLAN tag"),
    ("actions=push_vlan:0x800", "0x8100 or 0x88a8"),
    ("actions=dec_ttl,2", "dec_ttl needs ip"),
    ("arp,actions=mod_nw_dst:10.0.0.1", "mod_nw_dst needs ip"),
    ("ip,actions=push_mpls:0x8847,dec_ttl", "dec_ttl needs ip"),
    ("udp,actions=set_field:1->tp_dst", "set_field needs tcp"),
    ("actions=pop_mpls:0x800", "pop_mpls needs mpls"),
    ("actions=write_actions(move:ip_src[]->reg0[])", "move needs ip"),
    ("actions=load:1->eth_type[]", "read-only"),
    ("ip,actions=mod_nw_tos:3", "not a valid TOS"),
    ("ip,nw_proto=6/7,actions=2", "takes no mask"),
    ("actions=group:7", "there is no group 7"),
    ("actions=write_actions(group:7)", "there is no group 7"),
    ("table=3,actions=goto_table:3", "a table after 3"),
    ("table=254,actions=2", "Open vSwitch's own"),
    ("table=0x1,actions=2", "not a decimal number"),
    ("actions=goto_table:1,output:2", "output must come before goto_table"),
    ("actions=goto_table:1,goto_table:2", "only one goto_table"),
    ("actions=drop,2", "drop cannot stand beside"),
    ("actions=write_actions(output:reg0[])", "not allowed in write_actions"),
    ("actions=multipath(eth_src,0,hrw,3,0,reg0[0])", "1 to 2 links"),
    ("actions=multipath(mac,0,hrw,2,0,reg0[])", "does not know 'mac'"),
    ("actions=output:s0-eth9", "no port 's0-eth9'"),
    ("actions=output:65280", "no port '65280'"),
    ("IN_PORT=1,actions=2", "unknown field"),
    ("cookie=1/1,actions=2", "not a number"),
    ("idle_timeout=soon,actions=2", "not a number"),
    ("ip,actions=2\ncheck_overlap,in_port=1,actions=3", "overlaps `ip actions=2`"),
]
REFUSED_GROUPS = [
    ("group_id=2,type=indirect,bucket=2,bucket=3", "exactly one bucket"),
    ("group_id=2,type=all,bucket=watch_port:2,2", "cannot watch"),
    ("group_id=2,type=ff,bucket=watch_port:local,2", "cannot watch"),
    ("group_id=2,type=ff,bucket=watch_port:2", "needs actions"),
    ("group_id=2,type=ff,bucket=watch_port:2,weight:1,2", "weight"),
    ("group_id=2,type=all,bucket=goto_table:1", "not allowed in a bucket"),
    ("group_id=2,type=select,fields(ip_src),bucket=2", "selection_method=hash"),
    ("group_id=0xffffff01,type=all", "reserved"),
]
