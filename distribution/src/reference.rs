//! The name of a plugin in a registry.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use hookwall_host::Source;

/// `oci://REGISTRY/NAME:TAG`, or `@sha256:DIGEST` in place of the tag.
#[derive(Clone, Debug)]
pub struct Reference(pub(crate) oci_client::Reference);

/// A text that is no [`Reference`].
#[derive(Debug, thiserror::Error)]
#[error("{0}; write it as oci://registry.example.com/acme/guard:1.0.0")]
pub struct ReferenceError(String);

impl Reference {
    /// Its text without the scheme, as [`Source::Oci`] holds it.
    pub fn whole(&self) -> String {
        self.0.whole()
    }

    /// The last part of its name.
    pub fn name(&self) -> &str {
        self.0.repository().rsplit('/').next().unwrap_or_default()
    }

    /// Whether it is on this machine, where registries go without TLS.
    pub(crate) fn is_loopback(&self) -> bool {
        let registry = self.0.registry();
        let host = registry.split_once(':').map_or(registry, |(host, _)| host);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }
}

/// The scheme may be left out.
impl FromStr for Reference {
    type Err = ReferenceError;

    fn from_str(text: &str) -> Result<Self, ReferenceError> {
        let text = text.trim();
        let text = text.strip_prefix(Source::OCI).unwrap_or(text);
        let parsed = text.parse::<oci_client::Reference>();
        let parsed = parsed.map_err(|error| ReferenceError(error.to_string()))?;
        // Other tools would fill in a public registry, where anybody may hold that name.
        match text.split_once('/') {
            Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => Ok(Self(parsed)),
            _ => Err(ReferenceError("it names no registry".into())),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Source::OCI, self.whole())
    }
}

#[cfg(test)]
mod tests {
    use hookwall_host::Config;
    use hookwall_tests::seeded;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_this_machine_goes_without_tls() {
        for (registry, is_loopback) in [
            ("localhost", true),
            ("127.0.0.2:5000", true),
            ("localhost.example.com", false),
            ("127.0.0.1.example.com:80", false),
            ("10.0.0.1:5000", false),
        ] {
            let reference: Reference = format!("{registry}/a:1").parse().unwrap();
            assert_eq!(reference.is_loopback(), is_loopback, "{registry}");
        }
    }

    #[test]
    fn a_registry_is_never_assumed() {
        for text in [
            "oci://acme/guard:1",
            "guard:1",
            "oci://r.example",
            "https://r.example/a",
        ] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn a_reference_means_the_same_in_a_configuration(
            text in r"(oci://)?(localhost|[ab.:1-]{1,5})/[ab/._ é]{1,5}(:[aB1.]{0,3})?|\PC{0,12}",
        ) {
            let Ok(reference) = text.parse::<Reference>() else { return Ok(()) };
            let config = Config::parse(&format!("plugins.p.source = '{reference}'"), "c".as_ref())?;
            let source = config.plugins.last().unwrap().source.to_string();
            prop_assert_eq!(source.parse::<Reference>()?.whole(), reference.whole());
        }
    }
}
