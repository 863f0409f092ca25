//! What a plugin can be granted.

use std::fmt;
use std::str::FromStr;

use hookwall_core::text::clean;

use super::suggest;
use crate::failure::Cause;
use crate::{Origin, PathGlob, Plugin};

/// A power that a plugin has only if the operator says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Grant {
    /// Put text before the model.
    Inform,
    /// Change a tool's input or output.
    Rewrite,
    /// Skip the agent's permission prompt.
    Approve,
    /// Keep values between calls.
    State,
}

impl Grant {
    /// Every grant.
    pub const ALL: &[Self] = &[Self::Inform, Self::Rewrite, Self::Approve, Self::State];

    /// The grant's key in the configuration.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Inform => "inform",
            Self::Rewrite => "rewrite",
            Self::Approve => "approve",
            Self::State => "state",
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One item under `grants`: a [`Grant`], or something that a plugin may reach.
///
/// Its text is `state`, `read={project}/CODEOWNERS`, `http=https://example.com` and so on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Permit {
    /// A grant that is either given or not.
    Flag(Grant),
    /// See what these paths are, and list those that are folders.
    Stat(PathGlob),
    /// Read these files.
    Read(PathGlob),
    /// Send requests to this origin.
    Http(Origin),
}

impl Permit {
    pub(super) const KEYS: &[&str] = &[
        "inform", "rewrite", "approve", "state", "stat", "read", "http",
    ];

    /// Its key under `grants`.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Flag(grant) => grant.as_str(),
            Self::Stat(_) => "stat",
            Self::Read(_) => "read",
            Self::Http(_) => "http",
        }
    }

    /// The glob or the origin, if it has one.
    pub fn scope(&self) -> Option<String> {
        match self {
            Self::Flag(_) => None,
            Self::Stat(glob) | Self::Read(glob) => Some(glob.to_string()),
            Self::Http(origin) => Some(origin.to_string()),
        }
    }
}

impl FromStr for Permit {
    type Err = PermitError;

    fn from_str(text: &str) -> Result<Self, PermitError> {
        let error = |problem: &str| Err(PermitError::new(text, problem));
        if let Some(grant) = Grant::ALL.iter().find(|grant| grant.as_str() == text) {
            return Ok(Self::Flag(*grant));
        }
        match text.split_once('=') {
            Some(("stat", glob)) => glob.parse().map(Self::Stat),
            Some(("read", glob)) => glob.parse().map(Self::Read),
            Some(("http", origin)) => origin.parse().map(Self::Http),
            Some((key, _)) if Self::KEYS.contains(&key) => error("is a grant that takes no value"),
            Some((key, _)) => error(&format!("is no grant; {}", suggest(key, Self::KEYS))),
            None if text == "http" => error("needs an origin, as in http=https://example.com"),
            None if Self::KEYS.contains(&text) => {
                error(&format!("needs a glob, as in {text}={{project}}/docs/**"))
            }
            None => error(&format!("is no grant; {}", suggest(text, Self::KEYS))),
        }
    }
}

impl fmt::Display for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope() {
            Some(scope) => write!(f, "{}={scope}", self.key()),
            None => f.pad(self.key()),
        }
    }
}

/// A text that is no grant, glob, origin or header.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PermitError(String);

impl PermitError {
    pub(crate) fn new(text: &str, problem: &str) -> Self {
        Self(clean(&format!("\"{text:.256}\" {problem}")))
    }
}

/// The grants that name what they reach.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reach {
    pub(crate) stat: Vec<PathGlob>,
    pub(crate) read: Vec<PathGlob>,
    pub(crate) http: Vec<Origin>,
}

impl Plugin {
    /// Grants it one thing more. An origin takes the place of an earlier entry for that origin.
    pub fn permit(&mut self, permit: Permit) {
        match permit {
            Permit::Flag(grant) => _ = self.grants.insert(grant),
            Permit::Stat(glob) => self.reach.stat.push(glob),
            Permit::Read(glob) => self.reach.read.push(glob),
            Permit::Http(origin) => {
                self.reach.http.retain(|earlier| !earlier.is_at(&origin));
                self.reach.http.push(origin);
            }
        }
    }

    /// All that it is granted.
    pub fn permits(&self) -> impl Iterator<Item = Permit> {
        (self.grants.iter().copied().map(Permit::Flag))
            .chain(self.reach.stat.iter().cloned().map(Permit::Stat))
            .chain(self.reach.read.iter().cloned().map(Permit::Read))
            .chain(self.reach.http.iter().cloned().map(Permit::Http))
    }

    /// Whether it has anything under this key of `grants`.
    pub(crate) fn has_grant(&self, key: &str) -> bool {
        self.permits().any(|permit| permit.key() == key)
    }

    pub(crate) fn require(&self, grant: Grant) -> Result<(), Cause> {
        if !self.grants.contains(&grant) {
            return Err(Cause::not_granted(Permit::Flag(grant)));
        }
        Ok(())
    }
}

impl Extend<Permit> for Plugin {
    fn extend<I: IntoIterator<Item = Permit>>(&mut self, permits: I) {
        permits.into_iter().for_each(|permit| self.permit(permit));
    }
}

#[cfg(test)]
mod tests {
    use hookwall_tests::seeded;
    use proptest::prelude::*;

    use super::*;
    use crate::Config;
    use crate::config::grants_line;

    proptest! {
        #![proptest_config(seeded(2048))]

        #[test]
        fn a_permit_means_the_same_as_text_and_as_a_line(
            text in r#"state|(stat|read)=(/|~/|\{project\}/)[a/*.{},\[\]"\\ é\x1b]{0,8}|http=https?://[aB.:1]{1,6}/?|\PC{0,8}"#,
        ) {
            let Ok(permit) = text.parse::<Permit>() else { return Ok(()) };
            prop_assert_eq!(&permit.to_string().parse::<Permit>()?, &permit);

            let line = grants_line(std::slice::from_ref(&permit));
            let config = Config::parse(&format!("plugins.p = {{ source = 'p', grants = {line} }}"), "c".as_ref())?;
            prop_assert_eq!(Vec::from_iter(config.plugins.last().unwrap().permits()), [permit]);
        }
    }
}
