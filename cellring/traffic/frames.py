"""The bytes of a frame with a given header."""

import struct

from cellring.rules.fields import ARP, FIELDS, ICMP, SCTP, TCP, UDP

_ARP_OVER_ETHERNET = bytes.fromhex("0001 0800 06 04 00")
_FLAGS_AND_OFFSET = {0: 0, 1: 0x2000, 3: 1}  # of a whole packet, a first fragment and a later one
_FIVE_WORDS = 5 << 12  # the length of a TCP header, in the bits above its flags


def frame(header: int, payload: bytes) -> bytes:
    """An untagged ARP or IPv4 frame. Transport checksums are zero, as no bridge reads them.

    >>> from cellring.rules.fields import IPV4, header_with
    >>> len(frame(header_with(eth_type=IPV4, nw_proto=UDP), b"mark"))
    46
    """
    ethernet = _packed(header, "eth_dst", "eth_src", "eth_type")
    if FIELDS["eth_type"].read(header) == ARP:
        fields = _packed(header, "arp_op", "arp_sha", "arp_spa", "arp_tha", "arp_tpa")
        return ethernet + _ARP_OVER_ETHERNET + fields + payload
    body = _transport(header, len(payload)) + payload
    offset = _FLAGS_AND_OFFSET[FIELDS["nw_frag"].read(header)]
    start = b"\x45" + _packed(header, "nw_tos") + struct.pack("!3H", 20 + len(body), 0, offset)
    start += _packed(header, "nw_ttl", "nw_proto")
    ends = _packed(header, "ip_src", "ip_dst")
    return ethernet + start + ip_checksum(start + ends).to_bytes(2, "big") + ends + body


def ip_checksum(data: bytes) -> int:
    """The ones' complement sum of a number's 16-bit words is that number modulo 0xFFFF."""
    return -int.from_bytes(data, "big") % 0xFFFF


def _transport(header: int, payload_length: int) -> bytes:
    protocol, ports = FIELDS["nw_proto"].read(header), _packed(header, "tp_src", "tp_dst")
    if protocol == TCP:
        return ports + struct.pack("!8xH6x", _FIVE_WORDS | FIELDS["tcp_flags"].read(header))
    if protocol == UDP:
        return ports + struct.pack("!H2x", 8 + payload_length)
    if protocol == ICMP:
        return _packed(header, "icmp_type", "icmp_code") + bytes(6)
    return ports + bytes(8) if protocol == SCTP else b""


def _packed(header: int, *names: str) -> bytes:
    fields = (FIELDS[name] for name in names)
    return b"".join(field.read(header).to_bytes(field.width // 8, "big") for field in fields)
