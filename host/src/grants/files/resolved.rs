//! A path without links, and opening exactly that path.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, open, openat, statat};
use rustix::io::Errno;

use crate::links::MAX_LINKS;

/// Passing through a folder needs no right to list it, where the system can express that.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;
const CAREFULLY: OFlags = OFlags::NOFOLLOW
    .union(OFlags::CLOEXEC)
    .union(OFlags::NONBLOCK)
    .union(OFlags::NOCTTY);

/// An absolute path without `..`, whose links were followed as far as it exists.
#[derive(Debug)]
pub(crate) struct Resolved(PathBuf);

impl Resolved {
    /// Never fails: a link that cannot be followed stays in the path, which then does not open.
    pub(crate) fn new(absolute: &Path) -> Self {
        let mut reached = PathBuf::from("/");
        let mut links = 0;
        walk(&mut reached, absolute, &mut links);
        Self(reached)
    }

    /// For a disk that has no links.
    pub(crate) fn without_links(absolute: &Path) -> Self {
        Self(hookwall_core::path::normalize(&absolute.to_string_lossy()).into())
    }

    pub(super) fn stat(&self) -> io::Result<Stat> {
        let (folder, name) = self.parent()?;
        Ok(stat_in(&folder, name)?)
    }

    /// Opens the path for reading. Anything but a `kind` is `InvalidInput`.
    pub(super) fn open(&self, kind: FileType) -> io::Result<File> {
        let expect = |stat: Stat| match FileType::from_raw_mode(stat.st_mode) == kind {
            true => Ok(()),
            false => Err(io::ErrorKind::InvalidInput),
        };
        let (folder, name) = self.parent()?;
        // Before, since merely opening a device can have effects. After, in case of a swap.
        expect(stat_in(&folder, name)?)?;
        let file = openat(&folder, name, OFlags::RDONLY | CAREFULLY, Mode::empty())?;
        expect(rustix::fs::fstat(&file)?)?;
        Ok(file.into())
    }

    fn parent(&self) -> io::Result<(OwnedFd, &OsStr)> {
        let flags = PASS_THROUGH | OFlags::DIRECTORY | CAREFULLY;
        let mut folder = open("/", flags, Mode::empty())?;
        let mut names = self.0.strip_prefix("/").unwrap_or(&self.0).iter();
        let last = names.next_back().unwrap_or(".".as_ref());
        for name in names {
            // Linux would report a link as no folder, which reads as "nothing there".
            stat_in(&folder, name)?;
            folder = openat(&folder, name, flags, Mode::empty())?;
        }
        Ok((folder, last))
    }
}

impl Deref for Resolved {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

fn walk(reached: &mut PathBuf, path: &Path, links: &mut usize) {
    for step in path.components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir => _ = reached.pop(),
            step => {
                reached.push(step);
                if *links < MAX_LINKS
                    && let Ok(target) = fs::read_link(&reached)
                {
                    *links += 1;
                    reached.pop();
                    walk(reached, &target, links);
                }
            }
        }
    }
}

fn stat_in(folder: &OwnedFd, name: &OsStr) -> Result<Stat, Errno> {
    let stat = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::Symlink => Err(Errno::LOOP),
        _ => Ok(stat),
    }
}
