//! Copies of Claude Code's plugins. It deletes a plugin's folder after an update, and a script that
//! is gone would deny every call.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hookwall_host::{Config, Plugin, Source};
use hookwall_platform::fs::{Access, create_folders};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::config_file::ConfigFile;
use crate::native_hooks::Found;
use crate::text_file;

const MAX_MIB: u64 = 256;

fn folder(config_file: &ConfigFile) -> PathBuf {
    config_file.copies.join("claude-code")
}

/// If `found` is from a plugin, copies that and has it name the copy.
pub(super) fn make(config_file: &ConfigFile, found: &mut Found) -> Result<()> {
    let Some(root) = &mut found.folders.plugin else {
        return Ok(());
    };
    *root = copy(root, &folder(config_file))
        .with_context(|| format!("cannot copy {}", root.display()))?;
    Ok(())
}

fn copy(root: &Path, folder: &Path) -> Result<PathBuf> {
    let (mut files, mut hash, mut size) = (Vec::new(), Sha256::new(), 0);
    // Python writes `__pycache__` as the native hook runs, which is no new version.
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|it| {
        [".git", "__pycache__", ".in_use"]
            .iter()
            .all(|name| it.file_name() != *name)
    }) {
        let path = entry?.into_path();
        if path.is_file() {
            size += path.metadata()?.len();
            ensure!(
                size <= MAX_MIB << 20,
                "it is larger than the limit of {MAX_MIB} MiB"
            );
            let name = path.strip_prefix(root)?.to_owned();
            hash.update(
                [
                    name.as_os_str().as_encoded_bytes(),
                    &Sha256::digest(fs::read(&path)?),
                ]
                .concat(),
            );
            files.push(name);
        }
    }
    let target = folder.join(format!("{:.16}", hex::encode(hash.finalize())));
    if !target.exists() {
        create_folders(folder, Access::Private)?;
        let partial = tempfile::tempdir_in(folder)?;
        for name in files {
            let file = partial.path().join(&name);
            create_folders(&file.with_file_name(""), Access::Private)?;
            fs::copy(root.join(name), file)?;
        }
        fs::rename(partial.path(), &target)?;
    }
    Ok(target)
}

/// A `script` finds its files from the configuration's folder, so one that belongs to a copy is
/// saved there.
pub(super) fn save_inline(config_file: &ConfigFile, plugin: &mut Plugin) -> Result<()> {
    if let Source::Inline { text, folder: root } = &plugin.source
        && root.starts_with(folder(config_file))
    {
        let file = root.join(format!("hook-{:.12}.sh", hex::encode(Sha256::digest(text))));
        text_file::write_shareable(&file, text.as_bytes())?;
        plugin.source = Source::File(file);
    }
    Ok(())
}

/// Deletes the copies that the configuration does not name. If that is broken, it deletes none.
pub(super) fn remove_unused(config_file: &ConfigFile) {
    let is_sound = !config_file.path.exists() || Config::from_file(&config_file.path).is_ok();
    let Some(text) = config_file.text().ok().filter(|_| is_sound) else {
        return;
    };
    for copy in folder(config_file)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
    {
        if !text.contains(&*copy.file_name().to_string_lossy()) {
            _ = fs::remove_dir_all(copy.path());
        }
    }
}
