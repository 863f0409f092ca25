//! Keeps a granted name from leading into the operator's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use super::Origin;

/// The ranges of IANA's special-purpose registry that are not globally reachable, and multicast.
const PRIVATE_V4: &[Ipv4Net] = &[
    v4([0, 0, 0], 8),
    v4([10, 0, 0], 8),
    v4([100, 64, 0], 10),
    v4([127, 0, 0], 8),
    v4([169, 254, 0], 16),
    v4([172, 16, 0], 12),
    v4([192, 0, 0], 24),
    v4([192, 0, 2], 24),
    v4([192, 168, 0], 16),
    v4([198, 18, 0], 15),
    v4([198, 51, 100], 24),
    v4([203, 0, 113], 24),
    v4([224, 0, 0], 3),
];
const GLOBAL_V6: Ipv6Net = v6([0x2000, 0], 3);
/// Within that: Teredo and its neighbours, documentation, and 6to4.
const PRIVATE_V6: &[Ipv6Net] = &[
    v6([0x2001, 0], 23),
    v6([0x2001, 0xdb8], 32),
    v6([0x2002, 0], 16),
    v6([0x3fff, 0], 20),
];
/// On a network with IPv6 alone, every IPv4 host has an address in here.
const NAT64: Ipv6Net = v6([0x64, 0xff9b], 96);

const fn v4([a, b, c]: [u8; 3], length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), length)
}

const fn v6([a, b]: [u16; 2], length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), length)
}

pub(super) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !PRIVATE_V4.iter().any(|net| net.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !PRIVATE_V6.iter().any(|net| net.contains(&address))
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the name resolves to a private address")]
pub(super) struct PrivateAddress;

/// Checks the very addresses that are then dialled, so that a second look-up cannot differ.
#[derive(Debug)]
pub(super) struct Screen {
    allows_private: bool,
}

impl Screen {
    pub(super) fn new(origin: &Origin) -> Self {
        let allows_private = origin.may_be_private();
        Self { allows_private }
    }
}

impl Resolver for Screen {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let found = DefaultResolver::default().resolve(uri, config, timeout)?;
        if !self.allows_private && !found.iter().all(|address| is_public(address.ip())) {
            return Err(ureq::Error::Other(Box::new(PrivateAddress)));
        }
        Ok(found)
    }
}
