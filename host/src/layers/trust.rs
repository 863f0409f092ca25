//! Which projects the user has agreed to, and in what form.
//!
//! Each project has a file of its own, so that writers need no lock and a hook reads one small file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use hookwall_platform::fs::{read_file, replace_private_file};
use hookwall_platform::links::resolve;
use sha2::{Digest, Sha256};

use super::pins::{Pins, TrustStatus};
use super::project::Project;
use crate::config::Source;
use crate::load::{self, LoadError};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

impl Pins {
    /// The pins of `project` as it is now, with its downloads in `home`.
    pub fn take(project: &Project, home: &Path, component_mib: u64) -> Result<Self, LoadError> {
        Self::take_knowing(project, home, component_mib, |_| None)
    }

    /// Whether they were taken of the file of `project` as it is now.
    pub fn is_of(&self, project: &Project) -> bool {
        self.config == project.sha256
    }

    /// `known` gives the hash of a file without reading it, where it can.
    fn take_knowing(
        project: &Project,
        home: &Path,
        component_mib: u64,
        known: impl Fn(&Path) -> Option<[u8; 32]>,
    ) -> Result<Self, LoadError> {
        let mut plugins = BTreeMap::new();
        for plugin in project.file.plugins.iter().filter(|plugin| plugin.enabled) {
            // A bundled guard has no file, and no pin: only an upgrade of hookwall changes it.
            if matches!(plugin.source, Source::Builtin(_)) {
                continue;
            }
            let file = plugin.file(Some(home));
            // Use a download's own pin, so that it can be fetched again without trust lapsing.
            let pinned = (plugin.sha256).filter(|_| matches!(plugin.source, Source::Oci(_)));
            let sha256 = match pinned.or_else(|| known(file.as_deref()?)) {
                Some(sha256) => sha256,
                None => Sha256::digest(load::read(&plugin.source, file.as_deref(), component_mib)?)
                    .into(),
            };
            plugins.insert(plugin.name.clone(), hex::encode(sha256));
        }
        Ok(Self {
            version: VERSION,
            project: project.root().to_string_lossy().into(),
            config: project.sha256.clone(),
            plugins,
        })
    }
}

/// The user's records of trust.
#[derive(Clone, Debug)]
pub struct Trust {
    home: PathBuf,
}

impl Trust {
    /// The records in hookwall's folder.
    pub fn new(home: &Path) -> Self {
        Self { home: home.into() }
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.home.join("trust")
    }

    /// Whether the project in the resolved folder `root` may ever have been trusted.
    pub(super) fn has_record(&self, root: &Path) -> bool {
        let record = self.folder().join(name(root)).symlink_metadata();
        !record.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// The file of a trusted project that the absolute `folder` is in, if that file is gone.
    pub fn missing_file(&self, folder: &Path) -> Option<PathBuf> {
        let records = Some(self.folder()).filter(|it| it.exists())?;
        for root in resolve(folder).ancestors() {
            let file = root.join(Project::FILE);
            if file.symlink_metadata().is_ok() {
                break;
            }
            if records.join(name(root)).exists() {
                return Some(file);
            }
            if root.join(".git").exists() {
                break;
            }
        }
        None
    }

    /// Whether `project` is trusted. Any error on the way counts as lapsed trust.
    pub fn status(&self, project: &Project, component_mib: u64) -> TrustStatus {
        if !self.has_record(project.root()) {
            return TrustStatus::Untrusted;
        }
        let Some(record) = self.record(project) else {
            return TrustStatus::Lapsed("the record of that cannot be read".into());
        };
        // Compare the project's file first. If it has changed, the paths in it must not be read.
        if !record.is_of(project) {
            return TrustStatus::Lapsed("it has changed".into());
        }
        let known = |file: &Path| load::known_sha256(&self.home, file, component_mib);
        match Pins::take_knowing(project, &self.home, component_mib, known) {
            Ok(pins) if pins.plugins == record.plugins => TrustStatus::Trusted(pins),
            Ok(_) => TrustStatus::Lapsed("one of its plugins has changed".into()),
            Err(error) => TrustStatus::Lapsed(error.summary()),
        }
    }

    /// What the user last agreed to for `project`, whether or not that still holds.
    pub fn record(&self, project: &Project) -> Option<Pins> {
        let bytes = read_file(&self.folder().join(name(project.root())), MAX_BYTES).ok()?;
        (serde_json::from_slice::<Pins>(&bytes).ok()).filter(|record| record.version == VERSION)
    }

    /// Trusts `project` for as long as it matches `pins`.
    pub fn grant(&self, project: &Project, pins: &Pins) -> io::Result<()> {
        replace_private_file(
            &self.folder(),
            &name(project.root()),
            &serde_json::to_vec_pretty(pins)?,
        )
    }

    /// Forgets the project in the resolved folder `root`, and says whether it was known.
    pub fn revoke(&self, root: &Path) -> io::Result<bool> {
        match fs::remove_file(self.folder().join(name(root))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }
}

fn name(root: &Path) -> String {
    let digest = Sha256::digest(root.as_os_str().as_encoded_bytes());
    format!("{}.json", hex::encode(digest))
}
