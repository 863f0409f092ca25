//! Creates and replaces files so that they keep the right owner, whoever runs the program.
//!
//! A file that is replaced keeps its owner, group and mode. What root creates in a user's folder
//! is given to that user, who could not read it otherwise.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use cap_primitives::ambient_authority;
use cap_primitives::fs::open_parent_dir;
use tempfile::NamedTempFile;

use super::metadata::{User, is_world_writable};

/// Who may use a new file or folder. The umask can narrow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only its owner.
    Private,
    /// Everybody may read it, and only its owner may write.
    Readable,
    /// The system's default for a new file.
    Default,
}

impl Access {
    fn folder_mode(self) -> u32 {
        match self {
            Self::Private => 0o700,
            Self::Readable => 0o755,
            Self::Default => 0o777,
        }
    }

    fn file_mode(self) -> u32 {
        self.folder_mode() & 0o666
    }
}

/// Gives an existing file or folder exactly this access, whatever the umask is.
pub fn set_access(path: &Path, access: Access) -> io::Result<()> {
    let mode = match path.is_dir() {
        true => access.folder_mode(),
        false => access.file_mode(),
    };
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Creates `folder` and any missing folders above it.
pub fn create_folders(folder: &Path, access: Access) -> io::Result<()> {
    let is_missing = |it: &&Path| !it.as_os_str().is_empty() && !it.is_dir();
    let missing = Vec::from_iter(folder.ancestors().take_while(is_missing));
    for folder in missing.into_iter().rev() {
        match DirBuilder::new().mode(access.folder_mode()).create(folder) {
            // Another process created it first.
            Err(_) if folder.is_dir() => {}
            Err(error) => return Err(error),
            Ok(()) if User::current().is_root() => {
                // Work on open handles, because the user could swap the folder for a link.
                let new = File::open(folder)?;
                let above = open_parent_dir(&new, ambient_authority())?;
                inherit_owner(&new, &above.metadata()?)?;
            }
            Ok(()) => {}
        }
    }
    Ok(())
}

/// Creates a private folder that belongs to the current user, even for root in a user's folder.
pub fn create_own_folder(folder: &Path) -> io::Result<()> {
    let mode = Access::Private.folder_mode();
    DirBuilder::new().recursive(true).mode(mode).create(folder)
}

/// Creates a file at an absolute `path`, and fails if one exists.
pub fn create_file(path: &Path, access: Access) -> io::Result<File> {
    let file = create_own_file(path, access)?;
    inherit_owner(&file, &folder_of(path)?.metadata()?)?;
    Ok(file)
}

/// Like [`create_file`], but the file belongs to the current user, even for root in a user's folder.
pub fn create_own_file(path: &Path, access: Access) -> io::Result<File> {
    (OpenOptions::new().write(true).create_new(true))
        .mode(access.file_mode())
        .open(path)
}

/// A private file in `folder`, which is deleted unless it is renamed into place.
pub fn temporary_file(folder: &Path) -> io::Result<NamedTempFile> {
    let file = NamedTempFile::new_in(folder)?;
    inherit_owner(file.as_file(), &folder.metadata()?)?;
    Ok(file)
}

/// Replaces a file atomically with a private one, whatever was there.
///
/// Unlike [`replace_file`], it does not wait for the disk, so a crash may leave the file damaged.
pub fn replace_private_file(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    create_folders(folder, Access::Private)?;
    let mut file = temporary_file(folder)?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Replaces the file at an absolute `path` atomically and durably. `access` applies only to a new file.
pub fn replace_file(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    check_replaceable(path)?;
    let folder = folder_of(path)?;
    create_folders(folder, Access::Default)?;
    let permissions = Permissions::from_mode(access.file_mode());
    let mut file = (tempfile::Builder::new().permissions(permissions)).tempfile_in(folder)?;
    match path.symlink_metadata() {
        Ok(old) => keep_access(file.as_file(), &old)?,
        Err(_) => inherit_owner(file.as_file(), &folder.metadata()?)?,
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Makes `path` a symbolic link to `target`, in one step, in a folder that only the user can enter.
pub fn replace_link(path: &Path, target: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_folders(folder, Access::Private)?;
    let link =
        tempfile::Builder::new().make_in(folder, |it| std::os::unix::fs::symlink(target, it))?;
    Ok(link.persist(path).map(drop)?)
}

/// Fails if `path` is read-only or is not a regular file.
///
/// A rename would otherwise put a file in place of a device, or of a link such as `/dev/stdout`.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(old) if !old.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(old) if old.permissions().readonly() => Err(io::Error::other("it is read-only")),
        _ => Ok(()),
    }
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().filter(|_| path.is_absolute());
    folder.ok_or_else(|| io::Error::other("it has no folder"))
}

/// Gives a file that root has just created to the user who owns its folder.
fn inherit_owner(new: &File, folder: &Metadata) -> io::Result<()> {
    // A folder such as `/tmp` is shared, so its owner has no claim to the file.
    let is_users = folder.uid() != 0 && !is_world_writable(folder);
    // Some file systems give root's files another owner themselves, and allow no change.
    if is_users && new.metadata()?.uid() == 0 {
        fchown(new, Some(folder.uid()), Some(folder.gid()))?;
    }
    Ok(())
}

/// Gives `new` the owner, group and mode of `old`.
///
/// Only root can change an owner. For other users it is enough that nobody loses or gains access.
fn keep_access(new: &File, old: &Metadata) -> io::Result<()> {
    const GROUP_READ_WRITE: u32 = 0o060;
    let (made, mut mode) = (new.metadata()?, old.mode() & 0o7777);
    let keeps_group = made.gid() == old.gid() || fchown(new, None, Some(old.gid())).is_ok();
    let keeps_owner = made.uid() == old.uid() || fchown(new, Some(old.uid()), None).is_ok();
    let is_shared = keeps_group && mode & GROUP_READ_WRITE == GROUP_READ_WRITE;
    if !keeps_owner && !is_shared {
        let why = "it belongs to another user, who would lose it";
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
    }
    if !keeps_group {
        // The new group gets only the rights that all other users had.
        mode = (mode & !0o070) | ((mode & 0o007) << 3);
    }
    new.set_permissions(Permissions::from_mode(mode))
}
