//! Where the user's secrets are.

use std::ops::Range;

use crate::{Event, FileError};

/// Finds the values of the project's environment files and of secret variables. It never gives
/// them out. Needs the `secrets` grant.
///
/// ```
/// # use hookwall_sdk::Event;
/// let event = Event::shell("ls").with_secret("API_KEY", "q7Lw20xRk5Vb");
/// let found = event.secrets().find("key=q7Lw20xRk5Vb");
/// assert_eq!((found[0].name.as_str(), found[0].at.clone()), ("API_KEY", 4..16));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Secrets<'a>(pub(crate) &'a Event);

impl Secrets<'_> {
    /// Each secret in `text`, in order and without overlap.
    pub fn find(self, text: &str) -> Vec<Occurrence> {
        self.0.0.find_secrets(text)
    }

    /// The names of the secret variables that the agent's commands inherit.
    pub fn variables(self) -> Vec<String> {
        self.0.0.secret_variables()
    }

    /// Whether a file holds a secret. Also needs `stat`.
    pub fn inspect(self, path: &str) -> Result<FileContent, FileError> {
        self.0.0.inspect(path)
    }

    /// The same for only those lines of an environment file that have one of `words`, in any case.
    /// Also needs `read`.
    pub fn inspect_lines(self, path: &str, words: &[String]) -> Result<FileContent, FileError> {
        self.0.0.inspect_lines(path, words)
    }
}

/// A secret in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrence {
    /// Its bytes.
    pub at: Range<usize>,
    /// The variable whose value it is.
    pub name: String,
}

/// Whether a file holds a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileContent {
    /// It holds a known value or a private key, or assigns a secret as an environment file does.
    Secret,
    /// It holds only certificates, or only variables that are plainly not secret.
    Harmless,
    /// Neither is certain.
    Unknown,
}
