//! Which plugins run, and under what limits.

mod file;
mod plugin;
mod reader;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hookwall_core::EventKind;
use hookwall_core::text::clean;

pub use plugin::{Grant, Limits, Plugin, Source};
pub(crate) use reader::suggest;

use crate::{OnFailure, bundled};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Everything that an operator decides. The default runs the bundled guards.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The plugins, in any order.
    pub plugins: Vec<Plugin>,
    /// The time for one whole event.
    pub event_deadline: Duration,
    /// The largest payload that is judged, in MiB.
    pub payload_mib: u64,
    /// The largest component that is loaded, in MiB.
    pub component_mib: u64,
    pub(crate) event_policies: HashMap<EventKind, OnFailure>,
    pub(crate) file: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            plugins: bundled::GUARDS.iter().map(bundled::Guard::plugin).collect(),
            event_deadline: Self::EVENT_DEADLINE,
            payload_mib: 32,
            component_mib: 64,
            event_policies: HashMap::new(),
            file: None,
        }
    }
}

impl Config {
    /// The default of [`Self::event_deadline`].
    pub const EVENT_DEADLINE: Duration = Duration::from_secs(25);

    /// Reads `config.toml` in hookwall's folder, or gives the default if there is none.
    pub fn from_home(home: &Path) -> Result<Self, ConfigError> {
        let path = home.join("config.toml");
        // A link to nowhere is a configuration that went missing, not one that was never written.
        match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::parse("", &path),
            _ => Self::from_file(&path),
        }
    }

    /// Reads a configuration file, which must exist.
    pub fn from_file(path: &Path) -> Result<Self, ConfigError> {
        let error = |message| ConfigError::new(path, None, message);
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| error(format!("cannot be read: {cause}")))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(error("is larger than the limit of 1 MiB".into()));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Self::parse(&text, path),
            (_, _, true) => Err(error("is not valid UTF-8; save it as UTF-8".into())),
        }
    }

    /// Reads `text` as if it were the file at `path`, from which relative paths start.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let path = std::path::absolute(path)
            .map_err(|cause| ConfigError::new(path, None, cause.to_string()))?;
        file::parse(text, &path)
    }

    /// [`Self::payload_mib`] in bytes.
    pub fn payload_bytes(&self) -> u64 {
        self.payload_mib.saturating_mul(1 << 20)
    }
}

/// A configuration file that cannot be used. It displays as `FILE:LINE: problem; fix`.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{}: {message}", .file.display(), .line.map(|n| format!(":{n}")).unwrap_or_default())]
pub struct ConfigError {
    file: PathBuf,
    line: Option<usize>,
    message: String,
}

impl ConfigError {
    fn new(file: &Path, line: Option<usize>, message: String) -> Self {
        Self {
            file: file.into(),
            line,
            message: clean(&message),
        }
    }
}
