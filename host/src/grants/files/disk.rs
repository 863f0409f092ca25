//! What answers for files once a grant has let the question through.

use std::io::{Read as _, Seek, SeekFrom};
use std::path::Path;

use rustix::fs::{Dir, FileType};

use super::{FileError, FileKind, Metadata, Resolved};
use crate::failure::Cause;
use crate::grants::{Deadline, MAX_TRAFFIC, QUESTION_BYTES, TOO_MUCH_TRAFFIC};

/// The outer error fails the call, and the inner one is for the guest.
pub(crate) type Found<T> = Result<Result<T, FileError>, Cause>;

pub(crate) trait Disk: Send + Sync {
    fn resolve(&self, absolute: &Path) -> Resolved;

    fn stat(&self, path: &Resolved) -> Result<Metadata, FileError>;

    /// In any order.
    fn entries(&self, path: &Resolved, deadline: Deadline) -> Found<Vec<String>>;

    fn read(&self, path: &Resolved, offset: u64, limit: u32) -> Found<Vec<u8>>;
}

/// This machine's files.
pub(crate) struct Real;

impl Disk for Real {
    fn resolve(&self, absolute: &Path) -> Resolved {
        Resolved::new(absolute)
    }

    fn stat(&self, path: &Resolved) -> Result<Metadata, FileError> {
        let stat = path.stat()?;
        Ok(Metadata {
            kind: match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile => FileKind::File,
                FileType::Directory => FileKind::Folder,
                _ => FileKind::Other,
            },
            size: stat.st_size.unsigned_abs(),
        })
    }

    fn entries(&self, path: &Resolved, deadline: Deadline) -> Found<Vec<String>> {
        let folder = path.open(FileType::Directory);
        let entries = match folder.and_then(|folder| Ok(Dir::new(folder)?)) {
            Ok(entries) => entries,
            Err(error) => return Ok(Err(error.into())),
        };
        let mut names = Vec::new();
        for entry in entries {
            deadline.left()?;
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
        Ok(Ok(names))
    }

    fn read(&self, path: &Resolved, offset: u64, limit: u32) -> Found<Vec<u8>> {
        let opened = path.open(FileType::RegularFile);
        let (mut file, size) =
            match opened.and_then(|file| file.metadata().map(|about| (file, about.len()))) {
                Ok(opened) => opened,
                Err(error) => return Ok(Err(error.into())),
            };
        let length = size.saturating_sub(offset).min(limit.into());
        // A short read would pass for the end of the file.
        if length > MAX_TRAFFIC as u64 {
            return Err(TOO_MUCH_TRAFFIC);
        }
        let mut bytes = Vec::with_capacity(length as usize);
        let read = (file.seek(SeekFrom::Start(offset.min(size))))
            .and_then(|_| file.take(length).read_to_end(&mut bytes));
        Ok(read.map(|_| bytes).map_err(|_| FileError::Unreadable))
    }
}
