//! The values of the user's secrets: those in the project's environment files, and in the
//! variables that hookwall has inherited from the agent.

mod content;
mod env_file;
mod variable;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read as _;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use hookwall_core::Event;
use hookwall_kernel::calls::{FileContent, FileError, Occurrence, ResolvedPath, Secrets};
use hookwall_platform::{links, no_follow};

use super::disk::{LocalDisk, RemoteDisk};
pub(crate) use variable::has_secret_name;

/// Only this much of a file is read.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The search for environment files runs after every tool, so it stays small.
const MAX_FOLDERS: usize = 128;
const MAX_NAMES: usize = 512;
const MAX_TOTAL_BYTES: usize = 4 << 20;
const MAX_FILES: usize = 256;
/// The folders of a monorepo that hold one package each.
const PACKAGE_FOLDERS: &[&str] = &["apps", "packages", "services"];
const SKIPPED_FOLDERS: &[&str] = &[".git", ".venv", "node_modules", "target", "vendor", "venv"];

/// A machine's files and variables, real or made up.
pub trait Machine: Send + Sync {
    /// Some names in a folder, each with whether it is a folder itself.
    fn list(&self, folder: &Path) -> Vec<(String, bool)>;

    /// The start of a regular file.
    fn read(&self, file: &Path) -> Result<Vec<u8>, FileError>;

    /// The environment of the agent's commands.
    fn variables(&self) -> Vec<(String, String)>;
}

/// The secrets of a [`Machine`]. They are read afresh for each question, since a tool may just
/// have written one.
pub struct KnownSecrets<M>(pub M);

/// Where the secrets of this machine are in `text`.
pub(crate) fn find_local(event: &Event, text: &str) -> Vec<Occurrence> {
    KnownSecrets(LocalDisk).find(event, text)
}

impl<M: Machine> Secrets for KnownSecrets<M> {
    fn find(&self, event: &Event, text: &str) -> Vec<Occurrence> {
        let (values, names): (Vec<_>, Vec<_>) = self.values(event).into_iter().unzip();
        let mut builder = AhoCorasick::builder();
        // This kind is the quickest to build, and most texts are short.
        builder
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostLongest);
        let occurrence = |found: aho_corasick::Match| Occurrence {
            start: found.start() as u32,
            end: found.end() as u32,
            name: (names.get(found.pattern().as_usize()).cloned()).unwrap_or_default(),
        };
        match builder.build(&values) {
            _ if values.is_empty() => Vec::new(),
            Ok(finder) => finder.find_iter(text).map(occurrence).collect(),
            // There are too many secrets to look for, so any part of the text may be one.
            Err(_) => vec![Occurrence {
                start: 0,
                end: text.len() as u32,
                name: String::new(),
            }],
        }
    }

    fn variables(&self) -> Vec<String> {
        let mut variables = self.0.variables();
        variables.retain(|(name, value)| variable::secret(name, value).is_some());
        variables.sort();
        variables.into_iter().map(|(name, _)| name).collect()
    }

    fn inspect(&self, event: &Event, path: &ResolvedPath) -> Result<FileContent, FileError> {
        let bytes = self.0.read(path)?;
        let text = decode(&bytes);
        Ok(match content::of_text(&text, is_env_file(path)) {
            FileContent::Secret => FileContent::Secret,
            _ if !self.find(event, &text).is_empty() => FileContent::Secret,
            other => of_start(other, &bytes),
        })
    }

    fn inspect_lines(
        &self,
        event: &Event,
        path: &ResolvedPath,
        words: &[String],
    ) -> Result<FileContent, FileError> {
        let bytes = self.0.read(path)?;
        match is_env_file(path).then(|| env_file::lines_with(&decode(&bytes), words)) {
            Some(Some(lines)) => Ok(of_start(content::of_lines(&lines), &bytes)),
            _ => self.inspect(event, path),
        }
    }
}

fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    env_file::has_name(&name) && !env_file::is_example(&name)
}

/// A file that was not read to its end may have a secret further on.
fn of_start(content: FileContent, start: &[u8]) -> FileContent {
    match content {
        FileContent::Harmless if start.len() as u64 >= MAX_FILE_BYTES => FileContent::Unknown,
        _ => content,
    }
}

impl<M: Machine> KnownSecrets<M> {
    /// Each value, and the name of a variable that has it.
    fn values(&self, event: &Event) -> BTreeMap<String, String> {
        let (mut secrets, mut published) = (BTreeMap::new(), BTreeSet::new());
        let mut add = |name: &str, value: &str, is_example: bool| {
            // Most loaders read `\n` as a line break, and keys are often written that way.
            let lines = variable::secret(name, value)
                .into_iter()
                .flat_map(str::lines);
            for secret in lines.flat_map(|line| line.split("\\n")) {
                match is_example {
                    true => _ = published.insert(secret.to_owned()),
                    // Output may show a key of several lines in part, or with a prefix on each line.
                    false
                        if secret.len() >= variable::MIN_BYTES && !secret.starts_with("-----") =>
                    {
                        secrets.insert(secret.to_owned(), name.to_owned());
                    }
                    false => {}
                }
            }
        };
        for (name, value) in self.0.variables() {
            add(&name, &value, false);
        }
        let mut total = 0;
        for (file, is_example) in self.env_files(event).into_iter().take(MAX_FILES) {
            let bytes = self.0.read(&file).unwrap_or_default();
            for (name, value) in env_file::parse(&decode(&bytes)).0 {
                add(name, value, is_example);
            }
            total += bytes.len();
            if total > MAX_TOTAL_BYTES {
                break;
            }
        }
        // A phrase that `.env.example` has too is a default. A generated value is there by accident.
        secrets.retain(|value, _| !published.contains(value) || variable::looks_random(value));
        secrets
    }

    /// The top of the working tree that holds `folder`. For a linked worktree, its main checkout too.
    fn checkouts(&self, folder: &Path) -> Vec<PathBuf> {
        let marker = |folder: &Path| {
            Some(self.0.read(&folder.join(".git"))).filter(|it| *it != Err(FileError::NotFound))
        };
        let Some((top, marker)) = folder.ancestors().find_map(|it| Some((it, marker(it)?))) else {
            return Vec::new();
        };
        let marker = marker.unwrap_or_default();
        let marker = decode(&marker);
        let main =
            (marker.strip_prefix("gitdir: ")).and_then(|it| it.split_once("/.git/worktrees/"));
        Vec::from_iter(
            [top.into()]
                .into_iter()
                .chain(main.map(|(main, _)| top.join(main))),
        )
    }

    /// The environment files in the working folder and above it, in the project's and the
    /// repository's folder and one level below, and in a monorepo's packages. Each comes with
    /// whether it is only an example.
    fn env_files(&self, event: &Event) -> Vec<(PathBuf, bool)> {
        let (project, cwd) = (Path::new(&event.project_dir), Path::new(&event.cwd));
        if !project.is_absolute() || !cwd.is_absolute() {
            return Vec::new();
        }
        let mut tops = vec![project.to_owned()];
        tops.extend(self.checkouts(project));
        tops.extend(event.main_checkout.iter().map(PathBuf::from));
        let is_top = |folder: &Path| tops.iter().any(|it| it == folder);
        let is_inside =
            |folder: &&Path| *folder == cwd || tops.iter().any(|it| folder.starts_with(it));
        let mut folders = Vec::from_iter(cwd.ancestors().take_while(is_inside).map(PathBuf::from));
        for top in &tops {
            folders.extend((!folders.contains(top)).then(|| top.clone()));
        }

        let (mut files, mut at) = (Vec::new(), 0);
        while let Some(folder) = folders.get(at).filter(|_| at < MAX_FOLDERS).cloned() {
            let holds_packages =
                |name| folder.parent().is_some_and(is_top) && folder.ends_with(name);
            let descends = is_top(&folder) || PACKAGE_FOLDERS.iter().any(holds_packages);
            for (name, is_folder) in self.0.list(&folder) {
                if !is_folder && env_file::has_name(&name) {
                    files.push((folder.join(&name), env_file::is_example(&name)));
                } else if is_folder && descends && !SKIPPED_FOLDERS.contains(&name.as_str()) {
                    let child = folder.join(name);
                    if !cwd.starts_with(&child) {
                        folders.push(child);
                    }
                }
            }
            at += 1;
        }
        files
    }
}

/// Honours a byte-order mark, since PowerShell writes UTF-16.
fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

impl Machine for LocalDisk {
    fn list(&self, folder: &Path) -> Vec<(String, bool)> {
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        let mut names = Vec::from_iter(entries.by_ref().take(MAX_NAMES).map(|entry| {
            let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
            (entry.file_name().to_string_lossy().into_owned(), is_folder)
        }));
        // The usual names must be found in a folder of any size.
        if entries.next().is_some() {
            names.extend([".env", ".env.local"].map(|name| (name.into(), false)));
        }
        names
    }

    fn read(&self, file: &Path) -> Result<Vec<u8>, FileError> {
        let (file, _) =
            no_follow::open_file(&links::resolve(&hookwall_platform::path::native(file)?))?;
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn variables(&self) -> Vec<(String, String)> {
        let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
        std::env::vars_os()
            .map(|(name, value)| (text(name), text(value)))
            .collect()
    }
}

/// A server's own variables are not its callers', and must not be guessed at through it.
impl Machine for RemoteDisk {
    fn list(&self, _: &Path) -> Vec<(String, bool)> {
        Vec::new()
    }

    fn read(&self, _: &Path) -> Result<Vec<u8>, FileError> {
        Err(FileError::Unreadable)
    }

    fn variables(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

/// Whether the variable `name` with this `value` holds a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    variable::secret(name, value).is_some()
}
