//! A file that people edit too, changed all at once or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// Applies `change` to the text at `path`, and says whether that changed it.
pub(crate) fn edit(path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<bool> {
    let edited = || {
        // Two commands at once would otherwise lose one's change. Without a lock, each is still whole.
        let folder = path.parent().and_then(|folder| File::open(folder).ok());
        let _lock = folder.filter(|folder| folder.lock().is_ok());
        // A link into a dotfiles folder stays a link.
        let (file, before) = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => (path.into(), String::new()),
            _ => (path.canonicalize()?, fs::read_to_string(path)?),
        };
        let after = change(&before)?;
        if after != before {
            replace(&file, after.as_bytes())?;
        }
        anyhow::Ok(after != before)
    };
    edited().with_context(|| format!("{} was left as it is", path.display()))
}

pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    if let Ok(metadata) = path.metadata() {
        ensure!(!metadata.permissions().readonly(), "it is read-only");
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
