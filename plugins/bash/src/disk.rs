//! The files that a script sees: its own, a stub for each program, and what the grants open.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bashkit::{
    DirEntry, FileSystem, FileSystemExt, FileType, Metadata, Result, async_trait, normalize_path,
};
use hookwall_sdk::{FileError, FileKind};

use crate::refusal::refuse;
use crate::script::Script;
use crate::{host, programs, syntax};

/// bashkit starts the builtin that a file of this form names.
const STUB: &str = "#!/bin/sh\n# bashkit builtin: ";

pub(crate) struct Disk {
    script: &'static Script,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cwd: PathBuf,
    /// Folders that are known to exist, or that the script has made for a log.
    folders: BTreeSet<PathBuf>,
    /// What has been appended to each file.
    logs: BTreeMap<PathBuf, Vec<u8>>,
    read: BTreeSet<PathBuf>,
    /// Whether a file was not there.
    has_missed: bool,
}

impl Disk {
    pub(crate) fn new(script: &'static Script, cwd: &str) -> Self {
        let files = script.files.keys().map(Path::new).filter_map(Path::parent);
        let known = [
            cwd,
            script.variable("HOME"),
            script.variable("CLAUDE_PROJECT_DIR"),
        ];
        let folders = (files.chain(known.map(Path::new))).flat_map(Path::ancestors);
        let state = State {
            cwd: cwd.into(),
            folders: folders.map(Into::into).collect(),
            ..State::default()
        };
        let state = state.into();
        Self { script, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn set_cwd(&self, cwd: &str) {
        self.state().cwd = cwd.into();
    }

    fn absolute(&self, path: &str) -> PathBuf {
        normalize_path(&self.state().cwd.join(path))
    }

    /// The text of one of the script's own files, ready to be run.
    fn own_text(&self, path: &str) -> Option<String> {
        let prepared = syntax::prepare(self.script.files.get(path)?);
        Some(prepared.map_err(refuse).unwrap_or_default())
    }

    /// Whether `path` exists, and is neither the script's own nor one of its programs.
    pub(crate) fn is_others(&self, path: &str) -> bool {
        let path = self.absolute(path);
        !self.is_own(&path) && self.program(&path).is_none() && self.metadata(&path).is_ok()
    }

    /// Refuses to run a file that the script's hash does not cover.
    pub(crate) fn check_code(&self, path: &str) {
        if self.is_others(path) {
            refuse(format!("run {path}, a file that is not part of the script"));
        }
    }

    /// Notes that `path` is about to be appended to, so that looking for it needs no grant.
    pub(crate) fn expect_log(&self, path: &str) {
        let path = self.absolute(path);
        let mut state = self.state();
        state
            .folders
            .extend(path.ancestors().skip(1).map(Into::into));
        state.logs.entry(path).or_default();
    }

    /// Whether a file was not there since this was last called.
    pub(crate) fn take_missed(&self) -> bool {
        std::mem::take(&mut self.state().has_missed)
    }

    /// Moves what was appended to files into the audit record.
    pub(crate) fn flush_logs(&self) {
        for (path, text) in std::mem::take(&mut self.state().logs) {
            let name = path.file_name().unwrap_or_default().display();
            for line in String::from_utf8_lossy(&text).lines() {
                host::log(&format!("{name}: {line}"));
            }
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        self.script.files.contains_key(&*path.to_string_lossy())
    }

    /// The program at `path`. To look for one that the sandbox lacks is a refusal already, since a
    /// script that does not find its scanner skips the scan.
    fn program<'a>(&self, path: &'a Path) -> Option<&'a str> {
        let name = programs::installed_name(path.to_str()?)?;
        if !programs::is_known(name) {
            refuse(format!("use `{name}`"));
        }
        Some(name)
    }

    fn metadata(&self, path: &Path) -> Result<Metadata> {
        let about = |file_type, size| Metadata {
            file_type,
            size,
            mode: 0o755,
            ..Metadata::default()
        };
        if self.is_own(path) || self.program(path).is_some() {
            return Ok(about(FileType::File, 1));
        }
        if self.state().folders.contains(path) {
            return Ok(about(FileType::Directory, 4096));
        }
        if let Some(log) = self.state().logs.get(path) {
            return Ok(about(FileType::File, log.len() as u64));
        }
        let found = self.checked(path, host::stat(&path.to_string_lossy()))?;
        let kind = match found.kind {
            FileKind::File => FileType::File,
            FileKind::Folder => FileType::Directory,
            FileKind::Other => FileType::Fifo,
        };
        Ok(about(kind, found.size))
    }

    /// A file that hookwall may not read may be one that the native script could.
    fn checked<T>(&self, path: &Path, result: std::result::Result<T, FileError>) -> Result<T> {
        let kind = match result {
            Ok(value) => return Ok(value),
            Err(FileError::NotFound) => ErrorKind::NotFound,
            Err(FileError::WrongKind) => ErrorKind::IsADirectory,
            Err(FileError::Unreadable) => return refused("read", path),
        };
        self.state().has_missed = true;
        Err(io::Error::from(kind).into())
    }
}

fn refused<T>(verb: &str, path: &Path) -> Result<T> {
    refuse(format!("{verb} {}", path.display()));
    Err(io::Error::from(ErrorKind::PermissionDenied).into())
}

impl FileSystemExt for Disk {}

#[async_trait]
impl FileSystem for Disk {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        let path = &normalize_path(path);
        if path == Path::new("/dev/null") {
            return Ok(Vec::new());
        }
        if let Some(text) = self.own_text(&path.to_string_lossy()) {
            return Ok(text.into());
        }
        if let Some(name) = self.program(path) {
            return Ok(format!("{STUB}{name}\n").into());
        }
        // Appended text never reaches the file, so a script that reads it back would be misled.
        if self.state().logs.contains_key(path) {
            return refused("keep state in", path);
        }
        self.state().read.insert(path.clone());
        self.checked(path, host::read(&path.to_string_lossy()))
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        let (path, mut state) = (normalize_path(path), self.state());
        if state.read.contains(&path) {
            return refused("keep state in", &path);
        }
        state.logs.entry(path).or_default().extend(content);
        Ok(())
    }

    async fn mkdir(&self, path: &Path, _: bool) -> Result<()> {
        refused("make", path)
    }

    async fn stat(&self, path: &Path) -> Result<Metadata> {
        self.metadata(&normalize_path(path))
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        Ok(self.stat(path).await.is_ok())
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let names = self.checked(path, host::entries(&path.to_string_lossy()))?;
        let entry = |name: String| DirEntry {
            metadata: self.metadata(&path.join(&name)).unwrap_or_default(),
            name,
        };
        Ok(names.into_iter().map(entry).collect())
    }

    async fn write_file(&self, path: &Path, _: &[u8]) -> Result<()> {
        refused("write to", path)
    }

    async fn remove(&self, path: &Path, _: bool) -> Result<()> {
        refused("delete", path)
    }

    async fn rename(&self, path: &Path, _: &Path) -> Result<()> {
        refused("move", path)
    }

    async fn copy(&self, _: &Path, path: &Path) -> Result<()> {
        refused("write to", path)
    }

    async fn symlink(&self, _: &Path, path: &Path) -> Result<()> {
        refused("make", path)
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        refused("read the link", path)
    }

    async fn chmod(&self, path: &Path, _: u32) -> Result<()> {
        refused("change", path)
    }
}
