//! What the `secrets` grant opens: where the user's secrets are, and never what they are.

use hookwall_core::Event;
use serde::{Deserialize, Serialize};

use super::files::{FileError, ResolvedPath};

/// Knows the values of the user's secrets. No answer holds one.
pub trait Secrets: Send + Sync {
    /// Each secret of the event's project that is in `text`, in order and without overlap.
    fn find(&self, event: &Event, text: &str) -> Vec<Occurrence>;

    /// The names of the secret variables.
    fn variables(&self) -> Vec<String>;

    /// Whether a file holds a secret.
    fn inspect(&self, event: &Event, path: &ResolvedPath) -> Result<FileContent, FileError>;

    /// The same for the lines of an environment file that have one of `words`.
    fn inspect_lines(
        &self,
        event: &Event,
        path: &ResolvedPath,
        words: &[String],
    ) -> Result<FileContent, FileError>;
}

/// Where a secret is in a text.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[expect(missing_docs, reason = "the WIT describes each field")]
pub struct Occurrence {
    pub start: u32,
    pub end: u32,
    pub name: String,
}

/// Whether a file holds a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the WIT describes each case")]
pub enum FileContent {
    Secret,
    Harmless,
    Unknown,
}
