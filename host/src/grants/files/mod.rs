//! `files`: a read-only view of the paths that a plugin's globs cover.
//!
//! A path is resolved, checked, and then opened without following any link. So
//! a link that appears after the check leads nowhere.

mod disk;
mod glob;
mod remote;
mod resolved;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use disk::{Disk, Found, Real};
pub use glob::{PathGlob, escape_glob};
pub(crate) use remote::Remote;
pub(crate) use resolved::Resolved;

use super::{Bytes, Caller, Question};
use crate::Permit;
use crate::config::Layer;
use crate::failure::Cause;
use glob::Anchors;

/// It shows the host's environment and memory as files.
const PROCESSES: &str = "/proc";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FileError {
    NotFound,
    WrongKind,
    Unreadable,
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::NotFound,
            io::ErrorKind::InvalidInput => Self::WrongKind,
            _ => Self::Unreadable,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FileKind {
    File,
    Folder,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Metadata {
    pub(crate) kind: FileKind,
    pub(crate) size: u64,
}

/// Resolves `path`, which one of `globs` must then cover, and finds the disk that it is on.
/// `permit` is the grant that the globs are.
fn admit<'a>(
    caller: &Caller<'a>,
    path: &str,
    globs: &[PathGlob],
    permit: fn(PathGlob) -> Permit,
) -> Result<(&'a dyn Disk, Resolved), Cause> {
    let Caller { plugin, event, .. } = caller;
    let path = hookwall_core::path::absolute(path, &event.cwd, &event.home_dir).map_err(|_| {
        Cause::Misuse("asked for a path that is too long, has a NUL or starts nowhere")
    })?;
    let disk = caller.world.disk.as_ref();
    let path = disk.resolve(path.as_ref());
    let anchors = Anchors {
        disk,
        // What `trust` showed, wherever the agent started.
        project: match &plugin.layer {
            Layer::Project { root, .. } => root,
            _ => Path::new(&event.project_dir),
        },
        home: Path::new(&event.home_dir),
    };
    if !globs.iter().any(|glob| glob.covers(&path, anchors)) {
        return Err(Cause::not_granted(permit(PathGlob::exactly(
            &path, anchors,
        ))));
    }
    // What the operator has named outright is the server's own, and no payload chose it.
    let is_named = |glob: &PathGlob| glob.is_one_path() && glob.covers(&path, anchors);
    match caller.world.is_remote && globs.iter().any(is_named) {
        true => Ok((&Real, Resolved::new(&path))),
        false => Ok((disk, path)),
    }
}

fn admit_stat<'a>(caller: &Caller<'a>, path: &str) -> Result<(&'a dyn Disk, Resolved), Cause> {
    admit(caller, path, &caller.plugin.reach.stat, Permit::Stat)
}

/// Whether `path` is a secret file, lies in one that is a folder, or is a rotated form of one.
fn is_secret(caller: &Caller, path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    path.starts_with(PROCESSES)
        || caller.world.secret_files.iter().any(|(layer, secret)| {
            let rest = bytes.strip_prefix(Resolved::new(secret).as_os_str().as_encoded_bytes());
            *layer <= caller.plugin.layer && matches!(rest, Some([] | [b'/' | b'.', ..]))
        })
}

#[derive(Serialize)]
pub(crate) struct Resolve {
    pub(crate) path: String,
}

impl Question for Resolve {
    const NAME: &str = "files.resolve";
    const GRANT: &str = "stat";
    type Answer = String;

    fn answer(&self, caller: &Caller) -> Result<String, Cause> {
        let (_, path) = admit_stat(caller, &self.path)?;
        Ok(path.to_string_lossy().into_owned())
    }

    fn size(&self, answer: &String) -> usize {
        self.path.len() + answer.len()
    }
}

#[derive(Serialize)]
pub(crate) struct Stat {
    pub(crate) path: String,
}

impl Question for Stat {
    const NAME: &str = "files.stat";
    const GRANT: &str = "stat";
    type Answer = Result<Metadata, FileError>;

    fn answer(&self, caller: &Caller) -> Result<Self::Answer, Cause> {
        let (disk, path) = admit_stat(caller, &self.path)?;
        Ok(disk.stat(&path))
    }

    fn size(&self, _: &Self::Answer) -> usize {
        self.path.len()
    }
}

#[derive(Serialize)]
pub(crate) struct Entries {
    pub(crate) path: String,
}

impl Question for Entries {
    const NAME: &str = "files.entries";
    const GRANT: &str = "stat";
    type Answer = Result<Vec<String>, FileError>;

    fn answer(&self, caller: &Caller) -> Result<Self::Answer, Cause> {
        let (disk, folder) = admit_stat(caller, &self.path)?;
        let mut names = disk.entries(&folder, caller.deadline)?;
        names.iter_mut().for_each(|names| names.sort());
        Ok(names)
    }

    fn size(&self, answer: &Self::Answer) -> usize {
        let names = answer.iter().flatten();
        self.path.len()
            + names
                .map(|name| size_of::<String>() + name.len())
                .sum::<usize>()
    }
}

#[derive(Serialize)]
pub(crate) struct Read {
    pub(crate) path: String,
    pub(crate) offset: u64,
    pub(crate) limit: u32,
}

impl Question for Read {
    const NAME: &str = "files.read";
    const GRANT: &str = "read";
    type Answer = Result<Bytes, FileError>;

    fn answer(&self, caller: &Caller) -> Result<Self::Answer, Cause> {
        let (disk, path) = admit(caller, &self.path, &caller.plugin.reach.read, Permit::Read)?;
        if is_secret(caller, &path) {
            return Ok(Err(FileError::Unreadable));
        }
        Ok(disk.read(&path, self.offset, self.limit)?.map(Bytes))
    }

    fn size(&self, answer: &Self::Answer) -> usize {
        self.path.len() + answer.as_ref().map_or(0, |bytes| bytes.0.len())
    }
}
