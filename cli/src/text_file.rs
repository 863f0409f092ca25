//! A file that people edit too, changed all at once or not at all.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

/// A file's text before and after. `None` is no file.
pub(crate) struct Change {
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

impl Change {
    pub(crate) fn is_any(&self) -> bool {
        self.before != self.after
    }
}

/// The text at `path`, if anything has that name.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    if let Some(link) = path.ancestors().find(|it| it.is_symlink() && !it.exists()) {
        bail!(
            "{} is a link to {}, which is not there",
            link.display(),
            link.read_link()?.display()
        );
    }
    if matches!(path.metadata(), Err(error) if error.kind() == io::ErrorKind::NotFound) {
        return Ok(None);
    }
    // Reading a FIFO or a device would never end.
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    Ok(Some(fs::read_to_string(path)?))
}

/// Applies `edit` to the text at `path`, or in a dry run only says what that would do.
pub(crate) fn change(
    path: &Path,
    dry_run: bool,
    edit: impl FnOnce(Option<&str>) -> Result<Option<String>>,
) -> Result<Change> {
    let edited = || {
        // Two commands at once would otherwise lose one's change. Without a lock, each is still whole.
        let folder = path.parent().and_then(|folder| File::open(folder).ok());
        let _lock = folder.filter(|folder| folder.lock().is_ok());
        let before = read(path)?;
        let change = Change {
            after: edit(before.as_deref())?,
            before,
        };
        match (&change.before, &change.after) {
            _ if dry_run || !change.is_any() => {}
            (_, None) => fs::remove_file(path)?,
            (None, Some(text)) => replace(path, text.as_bytes())?,
            // A link into a dotfiles folder stays a link.
            (Some(_), Some(text)) => replace(&path.canonicalize()?, text.as_bytes())?,
        }
        anyhow::Ok(change)
    };
    edited().with_context(|| format!("{} was left as it is", path.display()))
}

/// Writes one of hookwall's own files, in a folder that only the user can enter.
pub(crate) fn replace_privately(path: &Path, json: &impl Serialize) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    replace(path, &serde_json::to_vec(json)?)
}

fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with_mode(path, bytes, 0o600)
}

/// The same for a file that others may read, as far as the umask lets them.
pub(crate) fn publish(path: &Path, bytes: &[u8]) -> Result<()> {
    check_replaceable(path)?;
    replace_with_mode(path, bytes, 0o666)
}

/// Renaming would put a file in the place of a device, or of a link such as `/dev/stdout`.
pub(crate) fn check_replaceable(path: &Path) -> Result<()> {
    if let Ok(about) = path.symlink_metadata() {
        ensure!(about.is_file(), "it is not a regular file");
        ensure!(!about.permissions().readonly(), "it is read-only");
    }
    Ok(())
}

/// A file that is there keeps its own mode.
fn replace_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file =
        (tempfile::Builder::new().permissions(Permissions::from_mode(mode))).tempfile_in(folder)?;
    if let Ok(metadata) = path.metadata() {
        ensure!(!metadata.permissions().readonly(), "it is read-only");
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
