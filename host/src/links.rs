//! The names under which a path reaches a file.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use hookwall_core::path::normalize;

use crate::grants::World;

/// The most that Linux follows.
pub(crate) const MAX_LINKS: usize = 40;
const MAX_NAME_BYTES: usize = 255;

/// What [`spellings`] gave for each path, or `None` for an error.
pub(crate) type Spellings = BTreeMap<String, Option<Vec<String>>>;

/// Where an event's paths get their spellings. These are host answers too.
#[derive(Debug)]
pub(crate) enum Links {
    Live,
    /// A scene has none, and those of another machine cannot be seen.
    Absent,
    Recording(Box<Self>, Mutex<Spellings>),
    /// The flag is set once it has been asked about another path.
    Replay(Spellings, AtomicBool),
}

impl Links {
    pub(crate) fn of(world: &World, record: bool) -> Self {
        let links = match world.is_real() && !world.is_remote {
            true => Self::Live,
            false => Self::Absent,
        };
        match record && world.is_real() {
            true => Self::Recording(Box::new(links), Mutex::default()),
            false => links,
        }
    }

    pub(crate) fn replay(recorded: Spellings) -> Self {
        Self::Replay(recorded, AtomicBool::new(false))
    }

    pub(crate) fn spellings(&self, path: &str) -> io::Result<Vec<String>> {
        match self {
            Self::Live => spellings(path),
            Self::Absent => Ok(vec![normalize(path)]),
            Self::Recording(links, recorded) => {
                let mut recorded = recorded.lock().unwrap_or_else(PoisonError::into_inner);
                // The first answer stands, since a replay has only one.
                if let Some(Some(known)) = recorded.get(path) {
                    return Ok(known.clone());
                }
                let found = links.spellings(path);
                recorded.insert(path.into(), found.as_ref().ok().cloned());
                found
            }
            Self::Replay(recorded, stumped) => {
                let known = recorded.get(path);
                stumped.fetch_or(known.is_none(), Relaxed);
                known.cloned().flatten().ok_or(io::ErrorKind::Other.into())
            }
        }
    }

    pub(crate) fn recorded(&self) -> Option<Spellings> {
        let Self::Recording(_, recorded) = self else {
            return None;
        };
        Some(
            recorded
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .clone(),
        )
    }

    pub(crate) fn was_stumped(&self) -> bool {
        matches!(self, Self::Replay(_, stumped) if stumped.load(Relaxed))
    }
}

/// An absolute `path` without `..`, then its spelling after each symbolic link.
///
/// The steps between matter: `notes` may lead to `.env`, which leads to `/vault/1`.
pub(crate) fn spellings(path: &str) -> io::Result<Vec<String>> {
    let normal = normalize(path);
    let mut found = vec![normal.clone()];
    follow(&normal, &mut found)?;
    // Node drops `link/..` as text, and the kernel follows the link first.
    if path.split('/').any(|part| part == "..") {
        follow(path, &mut found)?;
    }
    Ok(found)
}

/// Walks `path` as the kernel would, and notes where each link makes it point.
fn follow(path: &str, found: &mut Vec<String>) -> io::Result<()> {
    let mut path = PathBuf::from(path);
    for _ in 0..=MAX_LINKS {
        let Some(next) = through_first_link(&path)? else {
            return Ok(());
        };
        let spelling = normalize(&next.to_string_lossy());
        if !found.contains(&spelling) {
            found.push(spelling);
        }
        path = next;
    }
    // A tool that reads links itself would go on, to a file that no guard has seen.
    Err(rustix::io::Errno::LOOP.into())
}

/// `path` with its first link replaced by that link's target, if it has a link.
fn through_first_link(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut reached = PathBuf::new();
    let mut steps = path.components();
    while let Some(step) = steps.next() {
        match step {
            Component::ParentDir => _ = reached.pop(),
            Component::CurDir => {}
            step => reached.push(step),
        }
        match probe(&reached)? {
            Entry::Plain => {}
            Entry::Absent => break,
            Entry::Link(target) => {
                reached.pop();
                return Ok(Some(reached.join(target).join(steps.as_path())));
            }
        }
    }
    Ok(None)
}

enum Entry {
    Plain,
    Link(PathBuf),
    Absent,
}

fn probe(path: &Path) -> io::Result<Entry> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};

    if path
        .file_name()
        .is_some_and(|name| name.len() > MAX_NAME_BYTES)
    {
        return Ok(Entry::Absent);
    }
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_symlink() => fs::read_link(path).map(Entry::Link),
        Ok(_) => Ok(Entry::Plain),
        // The tool runs as the same user, and gets no further either.
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {
            Ok(Entry::Absent)
        }
        // Links can lead deeper than a path can spell, and the kernel would follow them.
        Err(error) => Err(error),
    }
}
