//! The files of another machine, of which this one knows nothing.

use std::path::Path;

use super::{Disk, FileError, Found, Metadata, Resolved};
use crate::grants::Deadline;

/// `NotFound` would be a claim, on which a guard might pass.
pub(crate) struct Remote;

impl Disk for Remote {
    fn resolve(&self, absolute: &Path) -> Resolved {
        Resolved::without_links(absolute)
    }

    fn stat(&self, _: &Resolved) -> Result<Metadata, FileError> {
        Err(FileError::Unreadable)
    }

    fn entries(&self, _: &Resolved, _: Deadline) -> Found<Vec<String>> {
        Ok(Err(FileError::Unreadable))
    }

    fn read(&self, _: &Resolved, _: u64, _: u32) -> Found<Vec<u8>> {
        Ok(Err(FileError::Unreadable))
    }
}
