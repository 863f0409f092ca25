//! A project's `hookwall.toml`, which may be a stranger's.

use std::io;
use std::path::{Path, PathBuf};

use hookwall_kernel::{Layer, Limits};
use hookwall_platform::fs::{is_world_writable, read_file};
use hookwall_platform::links::resolve;
use sha2::{Digest, Sha256};

use super::pins::TrustStatus;
use crate::config::{ConfigError, File, Options, Plugin, Source, reader};

/// The host matches `tools` outside the sandbox, in time that is exponential in the commas.
const MAX_COMMAS: usize = 16;

/// A project's layer, as written.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    /// The hash of the very bytes that were parsed.
    pub(super) sha256: String,
    pub(super) file: File,
    /// Whether it holds nothing but white space, as after a write that failed.
    pub(super) is_blank: bool,
}

impl Project {
    /// The name of a project's file.
    pub const FILE: &str = "hookwall.toml";
    /// Even an untrusted project's plugins are compiled and cached, so their number is limited.
    pub const MAX_PLUGINS: usize = 32;

    /// The nearest project file in the absolute `folder` or above it, within the same git repository.
    pub fn find(folder: &Path) -> Option<PathBuf> {
        use io::ErrorKind::{NotADirectory, NotFound};

        for (height, folder) in resolve(folder).ancestors().enumerate() {
            let file = folder.join(Self::FILE);
            let is_there = match file.symlink_metadata() {
                Ok(_) => true,
                // The file may exist and only be out of reach. Reading it then reports the error.
                Err(error) => height == 0 && !matches!(error.kind(), NotFound | NotADirectory),
            };
            // Anyone could have left a file in a folder such as /tmp.
            let is_shared = || {
                folder
                    .metadata()
                    .is_ok_and(|about| is_world_writable(&about))
            };
            if is_there && (height == 0 || !is_shared()) {
                return Some(file);
            }
            if folder.join(".git").exists() {
                break;
            }
        }
        None
    }

    /// Reads the file at an absolute `path`.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let error = |message: String| ConfigError::new(path, None, message);
        let root = resolve(path.parent().unwrap_or(path));
        // Otherwise a parse error could quote any file that the symlink points to.
        if !resolve(path).starts_with(&root) {
            return Err(error(
                "is a link that leads out of the project; put the file itself there".into(),
            ));
        }
        let bytes = read_file(path, reader::MAX_BYTES + 1)
            .map_err(|why| ConfigError::unreadable(path, why))?;
        let text = reader::decode(&bytes, path)?;
        let file = File::parse(&text, path)?;
        if file.plugins.len() > Self::MAX_PLUGINS {
            return Err(error(format!(
                "has more than the limit of {} plugins",
                Self::MAX_PLUGINS
            )));
        }
        for plugin in &file.plugins {
            if plugin
                .tools
                .iter()
                .flatten()
                .flat_map(|glob| glob.matches(','))
                .count()
                > MAX_COMMAS
            {
                return Err(error(format!(
                    "has more than {MAX_COMMAS} commas in the `tools` globs of `{}`; list the names one by one",
                    plugin.name
                )));
            }
        }
        let sha256 = hex::encode(Sha256::digest(&bytes));
        let is_blank = text.trim().is_empty();
        Ok(Self {
            root,
            sha256,
            file,
            is_blank,
        })
    }

    /// Its resolved folder.
    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Its plugins as they would run if it were trusted, but without the pins of that trust.
    pub fn written(&self) -> Vec<Plugin> {
        let mut plugins = self.file.plugins.clone();
        for plugin in &mut plugins {
            plugin.layer = Layer::Project {
                root: self.root.clone(),
                trusted: true,
            };
        }
        plugins
    }

    /// Its plugins as they run, given its `status`.
    pub fn plugins(&self, status: &TrustStatus) -> Vec<Plugin> {
        let mut plugins = self.written();
        for plugin in &mut plugins {
            match status {
                // The project cannot change a download. Adding a pin would change where it is looked for.
                TrustStatus::Trusted(_) if matches!(plugin.source, Source::Oci(_)) => {}
                // The loader checks the pin again, so a file swapped after the trust check fails too.
                TrustStatus::Trusted(pins) => {
                    plugin.sha256 = plugin.sha256.or(pins.of(&plugin.name))
                }
                TrustStatus::Untrusted | TrustStatus::Lapsed(_) => restrict(plugin),
            }
        }
        plugins
    }

    /// Messages about the settings in its file that are ignored.
    pub fn notes(&self, status: &TrustStatus) -> Vec<String> {
        let path = self.file.path.display();
        let mut notes = Vec::new();
        if self.file.options != Options::default() {
            notes.push(format!("a project sets only its own plugins, so the limits, `[audit]`, `[state]` and `[signing]` in {path} are ignored"));
        }
        let why = match status {
            TrustStatus::Trusted(_) => return notes,
            TrustStatus::Untrusted => "is not trusted".into(),
            TrustStatus::Lapsed(why) => format!("is no longer trusted, since {why}"),
        };
        let loses = |(written, running): (&Plugin, Plugin)| {
            written.enabled
                && (written.events != running.events
                    || written.limits != running.limits
                    || !written.variables.is_empty()
                    || written.is_native()
                    || !written.permits().eq(running.permits()))
        };
        // Always report lapsed trust, since the change may have removed a plugin from the file.
        let has_lapsed = matches!(status, TrustStatus::Lapsed(_));
        if has_lapsed || (self.file.plugins.iter().zip(self.plugins(status))).any(loses) {
            notes.push(format!(
                "{path} {why}. Its plugins run only at the gates, with default limits and no \
                 grants, until the user runs `hookwall trust` there"
            ));
        }
        notes
    }
}

/// Cuts an untrusted plugin down to the gates, default limits and no grants. The loader also
/// requires its component to lie inside the project.
fn restrict(plugin: &mut Plugin) {
    if let Layer::Project { trusted, .. } = &mut plugin.layer {
        *trusted = false;
    }
    plugin.events.retain(|kind| kind.is_gate());
    plugin.limits = Limits::default();
    // A bundled guard keeps the grants of its manifest, which are not written in the file.
    let bare = plugin.source.guard().map(Plugin::bundled);
    (plugin.grants, plugin.scoped) = bare
        .map(|bare| (bare.grants, bare.scoped))
        .unwrap_or_default();
}
