//! The guards that are part of hookwall. `cargo xtask plugins` builds their components.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Grant, Manifest, Permit, Plugin, Source};

/// Every bundled guard. Each runs until the operator switches it off.
pub(crate) const GUARDS: &[Guard] = &[Guard {
    name: "paths",
    wasm: include_bytes!("../bundled/paths.wasm"),
}];

/// Names for default guards, which a user's plugin would collide with.
pub(crate) const RESERVED: &[&str] = &["shell", "secrets"];

pub(crate) struct Guard {
    pub(crate) name: &'static str,
    pub(crate) wasm: &'static [u8],
}

pub(crate) fn find(name: &str) -> Option<&'static Guard> {
    GUARDS.iter().find(|guard| guard.name == name)
}

impl Guard {
    /// A guard whose manifest cannot be read fails to load, which reports it.
    pub(crate) fn manifest(&self) -> Option<Manifest> {
        Manifest::read(self.wasm).ok().flatten()
    }

    /// The guard with the events and grants of its manifest, but never `http` or `approve`.
    pub(crate) fn plugin(&self) -> Plugin {
        let mut plugin = Plugin::new(self.name, Source::Builtin(self.name.into()));
        if let Some(manifest) = self.manifest() {
            plugin.events = (manifest.events.iter())
                .filter_map(|event| event.parse().ok())
                .collect();
            let asked = manifest.permits().into_iter().flatten();
            plugin.extend(asked.filter(|permit| {
                !matches!(permit, Permit::Http(_) | Permit::Flag(Grant::Approve))
            }));
        }
        plugin
    }
}

/// Tells the `paths` guard where this host keeps its files, through settings
/// that an operator could have written as well.
pub(crate) fn protect(plugin: &mut Plugin, folders: &[PathBuf], files: &[PathBuf]) {
    if !matches!(&plugin.source, Source::Builtin(name) if name == "paths") {
        return;
    }
    for (key, paths) in [("own-folders", folders), ("own-files", files)] {
        let setting = plugin
            .settings
            .entry(key)
            .or_insert(Value::Array(Vec::new()));
        if let Value::Array(list) = setting {
            list.extend(
                paths
                    .iter()
                    .flat_map(|path| spellings(path))
                    .map(Value::String),
            );
        }
    }
}

/// A file behind a link can be changed under either name.
fn spellings(path: &Path) -> Vec<String> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let path = path.to_string_lossy();
    crate::links::spellings(&path).unwrap_or_else(|_| vec![path.into_owned()])
}
