//! Finds the files that a path in a command refers to, by following links and expanding globs.

use std::cell::{Cell, OnceCell};
use std::fmt;

use hookwall_sdk::{Event, FileError, FileKind, Files};
use hookwall_shell::UNKNOWN;

use crate::expansion::{NameGlob, WILDCARDS};
use crate::place::shorten;

/// The host refuses a longer path.
const MAX_PATH_BYTES: usize = 4096;
/// The most paths to look up in one call. This many fit the default fuel and deadline.
const MAX_PATHS: usize = 10_000;
/// The most folder entries to list in one call, whether or not they match a glob.
const MAX_NAMES: usize = 200_000;
/// A folder with a larger `stat` size is not listed. That size grows with the number of entries,
/// and the host fails a call that lists too many.
const MAX_FOLDER_BYTES: u64 = 5 << 20;

/// Why some of a command's files could not be checked. It displays as the rest of a sentence that
/// starts with "This command".
#[expect(missing_docs, reason = "the message of each says what it is")]
pub enum Unchecked {
    TooManyPaths,
    TooManyNames,
    LongPath,
    Folder(String),
    Name(String),
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManyPaths => write!(f, "takes in over {MAX_PATHS} paths"),
            Self::TooManyNames => write!(f, "goes through over {MAX_NAMES} names"),
            Self::LongPath => write!(f, "has a path of over {MAX_PATH_BYTES} bytes"),
            Self::Folder(path) => {
                write!(f, "goes through {}, which cannot be listed", shorten(path))
            }
            Self::Name(path) => write!(f, "takes in {}, whose name is not UTF-8", shorten(path)),
        }
    }
}

/// Looks paths up, within limits that fit a call's fuel and deadline.
pub struct Disk<'a> {
    files: Files<'a>,
    /// Whether the command may list folders that hookwall may not.
    is_privileged: bool,
    paths: Cell<usize>,
    names: Cell<usize>,
    unchecked: OnceCell<Unchecked>,
}

impl<'a> Disk<'a> {
    /// `is_privileged` says whether the command runs under `sudo` or the like.
    pub fn new(event: &'a Event, is_privileged: bool) -> Self {
        Self {
            files: event.files(),
            is_privileged,
            paths: Cell::new(0),
            names: Cell::new(0),
            unchecked: OnceCell::new(),
        }
    }

    /// The first reason why an answer was incomplete.
    pub fn unchecked(&self) -> Option<&Unchecked> {
        self.unchecked.get()
    }

    fn note_unchecked(&self, why: Unchecked) {
        self.unchecked.get_or_init(|| why);
    }

    /// Whether `path` may be looked up. Counts the lookup against the limits, and records why if it
    /// exceeds them.
    pub fn allow_lookup(&self, path: &str) -> bool {
        // Paths such as `/dev/stdin` would resolve to hookwall's own open files, not the command's.
        let is_ours = path.starts_with("/dev/") && !path.starts_with("/dev/shm/")
            || path.starts_with("/proc/self/");
        if is_ours || !path.starts_with('/') || path.contains('\0') {
            return false;
        }
        self.paths.update(|count| count + 1);
        if self.paths.get() > MAX_PATHS {
            self.note_unchecked(Unchecked::TooManyPaths);
        } else if path.len() >= MAX_PATH_BYTES {
            self.note_unchecked(Unchecked::LongPath);
        } else {
            return true;
        }
        false
    }

    /// `path` with its links followed.
    pub fn resolve(&self, path: &str) -> Option<String> {
        self.allow_lookup(path).then(|| self.files.resolve(path))
    }

    /// Whether `path` is itself a symbolic link.
    pub fn is_link(&self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        match (self.resolve(folder), self.resolve(path)) {
            // A disk that ignores case may give the same name in another case.
            (Some(folder), Some(target)) => {
                target.to_lowercase() != format!("{folder}/{name}").to_lowercase()
            }
            _ => false,
        }
    }

    /// Whether `path` is known not to exist.
    pub fn is_missing(&self, path: &str) -> bool {
        self.allow_lookup(path) && self.files.stat(path) == Err(FileError::NotFound)
    }

    /// Whether the folder `project` can be seen. If not, as for a remote caller, a path that is
    /// missing here may well exist where the command runs.
    pub fn shows(&self, project: &str) -> bool {
        self.allow_lookup(project)
            && self
                .files
                .stat(project)
                .is_ok_and(|it| it.kind == FileKind::Folder)
    }

    /// Whether `path` is known to exist.
    pub fn exists(&self, path: &str) -> bool {
        self.allow_lookup(path) && self.files.stat(path).is_ok()
    }

    /// The text of the file at `path`, if it can be read and is shorter than `limit` bytes.
    pub fn text(&self, path: &str, limit: u32) -> Option<String> {
        let bytes = self
            .allow_lookup(path)
            .then(|| self.files.read(path, 0, limit).ok())??;
        let text = String::from_utf8_lossy(&bytes);
        (bytes.len() < limit as usize).then(|| text.trim_start_matches('\u{feff}').into())
    }

    /// The target of `path` and, if it is a glob, each matching file and its target.
    pub fn expand(&self, path: &str) -> Vec<String> {
        let mut paths = Vec::from_iter(self.resolve(path));
        let ends_in_glob = path.rsplit('/').next().is_some_and(is_glob);
        for path in self.matches(path) {
            if self.paths.get() > MAX_PATHS {
                break;
            }
            if (!ends_in_glob || path.contains(UNKNOWN)) && self.is_missing(&path) {
                // The host replaces bytes that are not UTF-8 with this character, so the file
                // exists under a name that we cannot look up.
                if path.contains(UNKNOWN) {
                    self.note_unchecked(Unchecked::Name(path));
                }
                continue;
            }
            paths.extend(self.resolve(&path).filter(|resolved| *resolved != path));
            paths.push(path);
        }
        paths
    }

    /// Expands each glob in `path`, as a shell would. A path with `/**/`, which the analysis makes
    /// of `find`, is not expanded.
    pub fn matches(&self, path: &str) -> Vec<String> {
        if !is_glob(path) || path.contains(UNKNOWN) || path.contains("/**/") {
            return Vec::new();
        }
        let (mut found, mut is_literal) = (vec![String::new()], true);
        let mut parts = path.split('/').skip(1).peekable();
        while let Some(part) = parts.next() {
            if !is_glob(part) {
                found.iter_mut().for_each(|path| path.extend(["/", part]));
                continue;
            }
            let glob = NameGlob::new(part);
            let mut inside = Vec::new();
            for folder in &found {
                let mut names = self.names(folder, is_literal);
                // Before Bash 5.2, `.*` also matches `..`.
                names.extend((parts.peek().is_some() && !names.is_empty()).then(|| "..".into()));
                names.retain(|name| glob.matches(name));
                inside.extend(names.iter().map(|name| format!("{folder}/{name}")));
            }
            (found, is_literal) = (inside, false);
        }
        found
    }

    /// The paths in `folder`, and none if it is a file. One that cannot be listed is unchecked.
    pub fn children(&self, folder: &str) -> Vec<String> {
        let folder = folder.trim_end_matches('/');
        let names = self.names(folder, true).into_iter();
        names.map(|name| format!("{folder}/{name}")).collect()
    }

    fn names(&self, folder: &str, is_literal: bool) -> Vec<String> {
        let folder = &format!("{folder}/");
        if self.names.get() > MAX_NAMES || !self.allow_lookup(folder) {
            return Vec::new();
        }
        let listed = self.files.stat(folder).and_then(|about| match about.kind {
            FileKind::Folder if about.size > MAX_FOLDER_BYTES => Ok(None),
            FileKind::Folder => self.files.entries(folder).map(Some),
            _ => Err(FileError::WrongKind),
        });
        let root = hookwall_glob::windows::root(folder).unwrap_or("/");
        match listed {
            Ok(Some(names)) => {
                self.names.update(|count| count + names.len());
                if self.names.get() > MAX_NAMES {
                    self.note_unchecked(Unchecked::TooManyNames);
                }
                return names;
            }
            Ok(None) => self.note_unchecked(Unchecked::Folder(folder.into())),
            Err(FileError::NotFound | FileError::WrongKind) => {}
            // A wildcard led here. The shell has our permissions, so it skips this folder too.
            Err(FileError::Unreadable) if !is_literal && !self.is_privileged => {}
            // A server for remote callers can read no path at all, and no host reads another system's.
            // Then only the names are judged.
            Err(FileError::Unreadable) if self.files.stat(root) == Err(FileError::Unreadable) => {}
            Err(FileError::Unreadable) => self.note_unchecked(Unchecked::Folder(folder.into())),
        }
        Vec::new()
    }
}

/// Whether a shell would expand `text`.
pub fn is_glob(text: &str) -> bool {
    text.contains(WILDCARDS) || NameGlob::is_extended(text)
}
