//! The addresses and names that are not on the public internet.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;

/// A block of addresses that is refused unless a rule allows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    block: IpNet,
    kind: &'static str,
}

const LINK_LOCAL: &str = "link-local";

const fn v4([a, b, c]: [u8; 3], prefix: u8, kind: &'static str) -> Range {
    Range { block: IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(a, b, c, 0)), prefix), kind }
}

const fn v6([a, b, last]: [u16; 3], prefix: u8, kind: &'static str) -> Range {
    Range { block: IpNet::new_assert(IpAddr::V6(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, last)), prefix), kind }
}

/// The first match names the range. The last three rows are all that lies outside global unicast, 2000::/3.
const RANGES: &[Range] = &[
    v4([0, 0, 0], 8, "reserved"),
    v4([10, 0, 0], 8, "private"),
    v4([100, 64, 0], 10, "carrier-grade NAT"),
    v4([127, 0, 0], 8, "loopback"),
    v4([169, 254, 0], 16, LINK_LOCAL),
    v4([172, 16, 0], 12, "private"),
    v4([192, 0, 0], 24, "reserved"),
    v4([192, 0, 2], 24, "documentation"),
    v4([192, 88, 99], 24, "reserved"),
    v4([192, 168, 0], 16, "private"),
    v4([198, 18, 0], 15, "benchmarking"),
    v4([198, 51, 100], 24, "documentation"),
    v4([203, 0, 113], 24, "documentation"),
    v4([224, 0, 0], 4, "multicast"),
    v4([240, 0, 0], 4, "reserved"),
    v6([0, 0, 1], 128, "loopback"),
    v6([0x2001, 0, 0], 23, "reserved"),
    v6([0x2001, 0xdb8, 0], 32, "documentation"),
    v6([0x3fff, 0, 0], 20, "documentation"),
    v6([0xfc00, 0, 0], 7, "private"),
    v6([0xfe80, 0, 0], 10, LINK_LOCAL),
    v6([0xfec0, 0, 0], 10, "private"),
    v6([0xff00, 0, 0], 8, "multicast"),
    v6([0, 0, 0], 3, "reserved"),
    v6([0x4000, 0, 0], 2, "reserved"),
    v6([0x8000, 0, 0], 1, "reserved"),
];

/// On an IPv6-only network, every IPv4 site has an address here.
const NAT64: IpNet = v6([0x64, 0xff9b, 0], 96, "").block;

impl Range {
    pub(super) fn of(address: IpAddr) -> Option<Self> {
        RANGES.iter().copied().find(|range| range.block.contains(&address) && !NAT64.contains(&address))
    }

    pub(super) fn is_link_local(self) -> bool {
        self.kind == LINK_LOCAL
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} range {}", self.kind, self.block)
    }
}

/// The IPv4 address that a gateway would take out of `address`, if any, and then `address` itself.
pub(super) fn forms(address: IpAddr) -> Vec<IpAddr> {
    let IpAddr::V6(outer) = address else { return vec![address] };
    let halves = match outer.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => None,
        // IPv4-compatible, IPv4-translated and NAT64.
        [0, 0, 0, 0, 0 | 0xffff, 0, high, low] | [0x64, 0xff9b, 0 | 1, 0, 0, 0, high, low] => Some((high, low)),
        // 6to4.
        [0x2002, high, low, ..] => Some((high, low)),
        // Teredo.
        [0x2001, 0, .., high, low] => Some((!high, !low)),
        // ISATAP.
        [.., 0 | 0x200, 0x5efe, high, low] => Some((high, low)),
        _ => None,
    };
    let inner = halves.map(|(high, low)| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    inner.into_iter().chain([address]).collect()
}

/// A name with one label is completed from the machine's own search domains.
pub(super) fn is_local_name(name: &str) -> bool {
    const SUFFIXES: [&str; 6] = [".localhost", ".localdomain", ".local", ".internal", ".lan", ".home.arpa"];
    !name.contains('.') || name == "home.arpa" || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}
