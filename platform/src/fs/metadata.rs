//! A file's identity, version and owner.

use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::time::{Duration, UNIX_EPOCH};

/// Identifies a file, whatever it is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(u64, u64);

impl FileId {
    /// The identity of the file that has this metadata.
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

/// One state of one file. It includes the time of the last change, which programs cannot set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileVersion {
    id: FileId,
    length: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl FileVersion {
    /// The state of the file that has this metadata.
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            id: FileId::of(metadata),
            length: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether any write from now on is sure to give the file another version.
    ///
    /// Two writes within one tick of the file system's clock get the same timestamp.
    pub fn is_settled(&self) -> bool {
        const LONGER_THAN_A_TICK: Duration = Duration::from_millis(100);

        let (seconds, nanos) = self.changed;
        let nanos = u32::try_from(nanos).unwrap_or(0);
        let changed = UNIX_EPOCH.checked_add(Duration::new(seconds.unsigned_abs(), nanos));
        let age = changed.and_then(|time| time.elapsed().ok());
        // Zero suggests a file system that counts whole seconds.
        nanos != 0 && age > Some(LONGER_THAN_A_TICK)
    }
}

/// An account on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct User(u32);

impl User {
    /// The user whose rights this process has.
    pub fn current() -> Self {
        Self(rustix::process::geteuid().as_raw())
    }

    /// The owner of a file.
    pub fn owning(metadata: &Metadata) -> Self {
        Self(metadata.uid())
    }

    /// Whether this is the administrator.
    pub fn is_root(self) -> bool {
        self.0 == 0
    }
}

/// Whether the current user owns the file or folder, and nobody else may write to it.
pub fn is_private(metadata: &Metadata) -> bool {
    User::owning(metadata) == User::current() && metadata.mode() & 0o022 == 0
}

/// Whether every user may write to the file or folder, as to `/tmp`.
pub fn is_world_writable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o002 != 0
}

/// Whether the file is a pipe, whose content can be read only once.
pub fn is_pipe(metadata: &Metadata) -> bool {
    metadata.file_type().is_fifo()
}

/// Whether `path` leads to a file that somebody may run.
pub fn is_executable(path: &std::path::Path) -> bool {
    path.metadata()
        .is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0)
}
