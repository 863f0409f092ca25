//! The files behind a path in a command: through its links, and through its glob.

use std::cell::Cell;

use fast_glob::glob_match;
use hookwall_sdk::{Event, Files};
use hookwall_shell::UNKNOWN;

use crate::rules::Rules;
use crate::search::{ANYWHERE, IN_A_HOME};

pub(crate) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The host refuses a longer path, and so does the system.
const MAX_PATH_BYTES: usize = 4096;
/// For all globs of a call. Beyond this, a glob is judged by its spelling alone.
const MAX_LISTED: usize = 4000;
/// A folder's own size grows with its names, and the host fails a call that lists too many.
const MAX_FOLDER_BYTES: u64 = 256 << 10;

/// Protected names that a glob such as `.c*` may aim at, and one within those.
const HIDDEN: &[&str] = &[".claude", ".codex", ".cursor", ".gemini", ".hookwall"];
const SETTINGS: &[&str] = &["settings.json", "hooks.json", "hooks", "config.toml"];

pub(crate) struct Disk<'a> {
    files: Files<'a>,
    listed: Cell<usize>,
}

impl<'a> Disk<'a> {
    pub(crate) fn new(event: &'a Event) -> Self {
        Self {
            files: event.files(),
            listed: Cell::new(0),
        }
    }

    pub(crate) fn resolve(&self, path: &str) -> Option<String> {
        let is_valid = path.starts_with('/') && path.len() < MAX_PATH_BYTES && !path.contains('\0');
        // These lead to whatever hookwall itself has open.
        let is_ours = path.starts_with("/dev/") || path.starts_with("/proc/self/");
        (is_valid && !is_ours).then(|| self.files.resolve(path))
    }

    /// Where `path` leads, and if it ends in a glob, the names that fit and where they lead.
    pub(crate) fn expand(&self, path: &str) -> Vec<String> {
        let Some(resolved) = self.resolve(path) else {
            return Vec::new();
        };
        let (folder, glob) = path.rsplit_once('/').unwrap_or_default();
        let mut paths = vec![resolved];
        if glob.contains(WILDCARDS) && !glob.contains([UNKNOWN, '{']) {
            for name in self
                .names(&format!("{folder}/"))
                .iter()
                .filter(|name| expands_to(glob, name))
            {
                let path = format!("{folder}/{name}");
                paths.extend(self.resolve(&path).filter(|resolved| *resolved != path));
                paths.push(path);
            }
        }
        paths
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let is_small = |about: hookwall_sdk::Metadata| about.size <= MAX_FOLDER_BYTES;
        if self.listed.get() > MAX_LISTED || !self.files.stat(folder).is_ok_and(is_small) {
            return Vec::new();
        }
        // What cannot be listed here, the shell cannot list either.
        let mut names = self.files.entries(folder).unwrap_or_default();
        names.truncate(MAX_LISTED);
        self.listed.set(self.listed.get() + names.len());
        names
    }
}

/// Paths that `glob` seems to aim at, whether or not they exist.
pub(crate) fn aimed_at(rules: &Rules, glob: &str) -> Vec<String> {
    // The shell has multiplied out all braces that count.
    let glob = glob.replace(['{', '}', UNKNOWN], "?");
    let (folder, name) = glob.rsplit_once('/').unwrap_or(("", &glob));
    let folder = folder.replace("/**", "");

    let is_aimed = name.starts_with(['.', '[']) || name.starts_with("id_") || name.contains("env");
    let names = (ANYWHERE.iter().chain(HIDDEN).filter(|_| is_aimed)).chain(SETTINGS);
    let mut paths: Vec<_> = names.map(|name| format!("{folder}/{name}")).collect();
    for home in rules.homes(&glob.to_lowercase()) {
        paths.extend(IN_A_HOME.iter().map(|file| format!("{home}/{file}")));
    }
    paths.retain(|path| expands_to(&glob, path));
    // What it spells out, as `.env.*` does.
    paths.push(glob.replace("/**", "").replace(['*', '?'], "x"));
    paths.push(glob.replace('*', ""));
    paths
}

/// Whether a shell would expand `glob` to `path`. Its `*` passes over hidden names, and `find`'s does not.
fn expands_to(glob: &str, path: &str) -> bool {
    let is_shown =
        |(glob, name): (&str, &str)| glob.starts_with(['.', '[']) || !name.starts_with('.');
    glob_match(glob, path)
        && (glob.contains("/**") || glob.split('/').zip(path.split('/')).all(is_shown))
}
