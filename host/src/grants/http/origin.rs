//! One entry of the `http` grant.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ureq::http::{HeaderName, HeaderValue, Uri};
use ureq::tls::{PemItem, RootCerts, parse_pem};

use super::address::is_public;
use super::header_name;
use crate::config::{Layer, Secret, read_text};
use crate::grants::files::Resolved;
use crate::{PermitError, links};

const MAX_HOST_BYTES: usize = 255;

/// A scheme, host and port to which a plugin may send requests.
///
/// ```
/// use hookwall_host::Origin;
///
/// let origin: Origin = "https://tickets.example.com".parse()?;
/// let origin = origin.header("Authorization", "Bearer 0123456789")?;
/// # Ok::<(), hookwall_host::PermitError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    is_https: bool,
    host: String,
    port: u16,
    pub(crate) allows_private: bool,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) headers: Vec<Header>,
}

/// A header that the host adds, so that the guest never has its value.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) name: HeaderName,
    pub(crate) prefix: String,
    pub(crate) secret: Secret,
}

impl Origin {
    /// Lets the host's name resolve to a loopback, link-local or private address.
    #[must_use]
    pub fn allow_private(mut self) -> Self {
        self.allows_private = true;
        self
    }

    /// Trusts the certificates in this PEM file, in place of the public authorities.
    #[must_use]
    pub fn ca_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.ca_file = Some(file.into());
        self
    }

    /// Adds a header to every request. The plugin can neither see nor replace it.
    pub fn header(self, name: &str, value: &str) -> Result<Self, PermitError> {
        self.secret_header(name, "", Secret::Text(value.into()))
    }

    pub(crate) fn secret_header(
        mut self,
        name: &str,
        prefix: &str,
        secret: Secret,
    ) -> Result<Self, PermitError> {
        let text = match &secret {
            Secret::Text(text) => text,
            Secret::Env(_) | Secret::File(_) => prefix,
        };
        if HeaderValue::try_from(text).is_err() {
            return Err(PermitError::new(
                name,
                "has a value that is not one line of ASCII",
            ));
        }
        let name = header_name(name)
            .ok_or_else(|| PermitError::new(name, "is no header that can be set"))?;
        if self.headers.iter().any(|earlier| earlier.name == name) {
            return Err(PermitError::new(name.as_str(), "is set twice"));
        }
        self.headers.push(Header {
            name,
            prefix: prefix.into(),
            secret,
        });
        Ok(self)
    }

    pub(super) fn of(uri: &Uri) -> Option<Self> {
        let is_https = match uri.scheme_str()? {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let (authority, host) = (uri.authority()?, uri.host()?);
        let is_valid = match host
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
        {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => host
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)),
        };
        // The parser drops a port that is no number.
        let has_port = !authority.as_str().ends_with(host);
        let port = match uri.port_u16() {
            None if has_port => return None,
            port => port.unwrap_or(default_port(is_https)),
        };
        ((1..=MAX_HOST_BYTES).contains(&host.len()) && is_valid)
            .then(|| Self::new(is_https, host, port))
    }

    /// Stands in for an address that a guest gave and that has no origin.
    pub(crate) fn example() -> Self {
        Self::new(true, "example.com", default_port(true))
    }

    fn new(is_https: bool, host: &str, port: u16) -> Self {
        Self {
            is_https,
            host: host.to_ascii_lowercase(),
            port,
            allows_private: false,
            ca_file: None,
            headers: Vec::new(),
        }
    }

    pub(crate) fn is_at(&self, other: &Self) -> bool {
        (self.is_https, &self.host, self.port) == (other.is_https, &other.host, other.port)
    }

    /// Whether requests to it may go to an address that is not public.
    /// Whoever grants such an address, and not a name, knows where it leads.
    #[doc(hidden)]
    pub fn may_be_private(&self) -> bool {
        let address = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        self.allows_private || address.is_ok_and(|address| !is_public(address))
    }

    /// Not the system's store, which a project could redirect through the environment.
    pub(super) fn roots(&self) -> Result<RootCerts, String> {
        let Some(file) = &self.ca_file else {
            return Ok(RootCerts::WebPki);
        };
        let pem = read_text(file).map_err(|why| format!("its `ca-file`: {why}"))?;
        let certificates = parse_pem(pem.as_bytes()).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        });
        match certificates.collect::<Vec<_>>().as_slice() {
            [] => Err(format!(
                "its `ca-file`: {} holds no PEM certificate",
                file.display()
            )),
            certificates => Ok(RootCerts::new_with_certs(certificates)),
        }
    }
}

fn default_port(is_https: bool) -> u16 {
    if is_https { 443 } else { 80 }
}

impl Header {
    /// The value, and the part of it that a response must not repeat.
    pub(super) fn load(&self, layer: &Layer) -> Result<(HeaderValue, String), String> {
        let error = |why: &str| format!("its header `{}`: {why}", self.name);
        if let Secret::File(file) = &self.secret
            && leaves_project(file, layer)
        {
            let file = file.display();
            return Err(error(&format!("{file} leads out of its project")));
        }
        let secret = &self.secret.load().map_err(|why| error(&why))?;
        let value = HeaderValue::try_from(format!("{}{secret}", self.prefix)).ok();
        let mut value = (value.filter(|_| !secret.is_empty()))
            .ok_or_else(|| error("its value is not one line of text"))?;
        value.set_sensitive(true);
        // Of `Bearer TOKEN`, a server may quote the token alone.
        let token = secret.rsplit(' ').next().unwrap_or(secret);
        Ok((value, token.into()))
    }
}

/// Trust does not pin such a file, so a later commit could make it a link to any secret.
fn leaves_project(file: &Path, layer: &Layer) -> bool {
    let Layer::Project { root, .. } = layer else {
        return false;
    };
    let is_inside = |path: &String| Path::new(path).starts_with(root);
    links::spellings(&file.to_string_lossy()).map_or(true, |steps| {
        steps.iter().any(is_inside) && !Resolved::new(file).starts_with(root)
    })
}

/// Without the value, since configurations end up in logs.
impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Header")
            .field(&self.name)
            .finish_non_exhaustive()
    }
}

impl FromStr for Origin {
    type Err = PermitError;

    fn from_str(text: &str) -> Result<Self, PermitError> {
        let uri = text.parse::<Uri>().ok();
        let is_bare = |uri: &Uri| uri.path() == "/" && !text.contains(['?', '#', '@']);
        (uri.filter(is_bare).as_ref().and_then(Self::of)).ok_or_else(|| {
            let problem = "is not an origin; write one such as \"https://example.com:8443\", with no path and no `*`";
            PermitError::new(text, problem)
        })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_https { "https" } else { "http" };
        write!(f, "{scheme}://{}", self.host)?;
        if self.port != default_port(self.is_https) {
            write!(f, ":{}", self.port)?;
        }
        Ok(())
    }
}
