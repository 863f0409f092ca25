//! The script, as the host hands it over.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct Script {
    /// The file that is run.
    pub(crate) path: String,
    /// The text of that file and of those that it may source, by absolute path.
    pub(crate) files: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) arguments: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    /// `bash` or `sh`.
    #[serde(default)]
    pub(crate) shell: String,
}

impl Script {
    /// Whether it may look at what a regular expression has matched.
    pub(crate) fn shows_matches(&self) -> bool {
        self.files
            .values()
            .any(|text| text.contains("BASH_REMATCH"))
    }

    pub(crate) fn variable(&self, name: &str) -> &str {
        self.env.get(name).map_or("", String::as_str)
    }
}
