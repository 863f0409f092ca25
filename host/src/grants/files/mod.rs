//! `files`: a read-only view of the paths that a plugin's globs cover.
//!
//! A path is resolved, checked, and then opened without following any link. So
//! a link that appears after the check leads nowhere.

mod glob;
mod resolved;
#[cfg(test)]
mod tests;

use std::io::{self, Read as _, Seek, SeekFrom};
use std::path::Path;

use rustix::fs::{Dir, FileType};
use serde::{Deserialize, Serialize};

pub use glob::PathGlob;
pub(crate) use resolved::Resolved;

use super::{Bytes, Caller, MAX_TRAFFIC, QUESTION_BYTES, Question, TOO_MUCH_TRAFFIC};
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

/// Resolves `path`, which one of `globs` must then cover. `permit` is the grant that they are.
fn admit(
    caller: &Caller,
    path: &str,
    globs: &[PathGlob],
    permit: fn(PathGlob) -> Permit,
) -> Result<Resolved, Cause> {
    let Caller { plugin, event, .. } = caller;
    let path = hookwall_core::path::absolute(path, &event.cwd, &event.home_dir).map_err(|_| {
        Cause::Misuse("asked for a path that is too long, has a NUL or starts nowhere")
    })?;
    let path = Resolved::new(path.as_ref());
    let anchors = Anchors {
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
    Ok(path)
}

fn admit_stat(caller: &Caller, path: &str) -> Result<Resolved, Cause> {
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
        Ok(admit_stat(caller, &self.path)?
            .to_string_lossy()
            .into_owned())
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
        let stat = admit_stat(caller, &self.path)?.stat();
        Ok(stat.map_err(Into::into).map(|stat| Metadata {
            kind: match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile => FileKind::File,
                FileType::Directory => FileKind::Folder,
                _ => FileKind::Other,
            },
            size: stat.st_size.unsigned_abs(),
        }))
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
        let folder = admit_stat(caller, &self.path)?.open(FileType::Directory);
        let entries = match folder.and_then(|folder| Ok(Dir::new(folder)?)) {
            Ok(entries) => entries,
            Err(error) => return Ok(Err(error.into())),
        };
        let mut names = Vec::new();
        for entry in entries {
            caller.deadline.left()?;
            if names.len() > MAX_TRAFFIC / QUESTION_BYTES {
                return Err(TOO_MUCH_TRAFFIC);
            }
            let Ok(entry) = entry else {
                return Ok(Err(FileError::Unreadable));
            };
            match &*entry.file_name().to_string_lossy() {
                "." | ".." => {}
                name => names.push(name.to_owned()),
            }
        }
        names.sort();
        Ok(Ok(names))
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
        let path = admit(caller, &self.path, &caller.plugin.reach.read, Permit::Read)?;
        if is_secret(caller, &path) {
            return Ok(Err(FileError::Unreadable));
        }
        let opened = path.open(FileType::RegularFile);
        let (mut file, size) =
            match opened.and_then(|file| file.metadata().map(|about| (file, about.len()))) {
                Ok(opened) => opened,
                Err(error) => return Ok(Err(error.into())),
            };
        let length = size.saturating_sub(self.offset).min(self.limit.into());
        // A short read would pass for the end of the file.
        if length > MAX_TRAFFIC as u64 {
            return Err(TOO_MUCH_TRAFFIC);
        }
        let mut bytes = Vec::with_capacity(length as usize);
        let read = (file.seek(SeekFrom::Start(self.offset.min(size))))
            .and_then(|_| file.take(length).read_to_end(&mut bytes));
        Ok(read
            .map(|_| Bytes(bytes))
            .map_err(|_| FileError::Unreadable))
    }

    fn size(&self, answer: &Self::Answer) -> usize {
        self.path.len() + answer.as_ref().map_or(0, |bytes| bytes.0.len())
    }
}
