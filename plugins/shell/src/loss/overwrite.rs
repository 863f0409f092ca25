//! What is lost when a file is replaced.

use std::collections::BTreeSet;

use guards_common::{below, file_name, is_env_file, is_glob, join};
use hookwall_sdk::{FileKind, FileStatus};
use hookwall_shell::{Action, FileUse, Run, UNKNOWN};

use super::conversation::Record;
use super::search::{Search, UNCOMMITTED};
use super::worth::{is_database, is_source};
use super::{Line, Loss};
use crate::operations::words;

/// A longer file is not compared with what replaces it.
const MAX_COMPARED_BYTES: u32 = 1 << 20;
const MAX_COMPARED_WORDS: usize = 20_000;
/// Less text than this is a setting or a counter, and no piece of work.
const MIN_LOST_BYTES: usize = 32;
const TEMPLATE_WORDS: &[&str] = &["default", "example", "sample", "template"];
/// An archive with one of these words in its path may be the only copy of what it holds.
const KEPT_ARCHIVES: &[&str] = &[
    "archive", "archives", "backup", "backups", "bak", "data", "dump", "dumps",
];
/// Given one file and no option, these print all of it in another form.
const FORMATTERS: &str = "autopep8|clang-format|gofmt|gofumpt|goimports|prettier|shfmt|yapf";
const REPORT_ENDINGS: &[&str] = &["csv", "html", "json", "md", "txt", "xml"];
/// A model that leaves code out says so with one of these, beside three dots.
const OMISSIONS: &[&str] = &[
    "rest of",
    "existing code",
    "unchanged",
    "remains the same",
    "same as before",
];
/// Agents keep their own notes in these folders of the home, and rewrite them all the time.
const AGENTS_NOTES: &[&str] = &[
    "/.claude/plans/",
    "/.claude/projects/",
    "/.claude/todos/",
    "/.codex/memories/",
    "/.gemini/tmp/",
];

impl Line<'_> {
    /// What a command loses by writing over `file`.
    pub(super) fn of_replacement(&self, file: &FileUse) -> Loss {
        let Some(search) = self.search() else {
            return Loss::Unknown;
        };
        let in_project = below(&file.path, &self.event.project_dir()).is_some();
        if file.script.is_some() && in_project && self.is_own_output(search, file) {
            return Loss::Nothing;
        }
        if self.is_made_again(search, file) {
            return Loss::Nothing;
        }
        // A write no longer reaches what was behind a link that the line has deleted.
        if self.deleted.contains(&file.path) {
            return Loss::Nothing;
        }
        let is_linking =
            file.source.is_some() && self.run_of(file).is_some_and(|it| it.matches("ln"));
        if is_linking && search.disk.is_link(&file.path) {
            return Loss::Nothing;
        }
        let Some(source) = &file.source else {
            let text = file.text.as_deref().filter(|text| !text.contains(UNKNOWN));
            return self.of_writing(search, &file.path, text);
        };
        let is_edit = self.is_made_from(source, &file.path);
        if is_edit || source.contains(UNKNOWN) {
            return if is_edit {
                Loss::Nothing
            } else {
                self.of_writing(search, &file.path, None)
            };
        }

        if let Some(earlier) = self.moved_to(search, file) {
            return self.lost_despite_copies(earlier);
        }

        let mut sources = search.disk.matches(source);
        sources.extend(sources.is_empty().then(|| source.clone()));
        let (folder, name) = file.path.rsplit_once('/').unwrap_or_default();
        // Each of the files would take the place of the one before it.
        let is_named_file = || {
            name.contains('.')
                && !self.has_made_folders
                && (search.disk.is_missing(&file.path) || is_file(search, &file.path))
        };
        let is_one_target = || !is_glob(name) && (file.if_unset.is_some() || is_named_file());
        if let [first, _, ..] = sources.as_slice()
            && is_one_target()
            && self.is_moved(file)
        {
            return self.of_deleting(first);
        }
        let of_copy = |source: &String| {
            let target = match name {
                _ if is_glob(name) => format!("{folder}/{}", file_name(source)),
                _ if name.chars().all(|c| c == UNKNOWN) => folder.into(),
                _ => file.path.clone(),
            };
            self.of_copying(search, source, &target)
        };
        sources
            .iter()
            .map(of_copy)
            .find(|loss| *loss != Loss::Nothing)
            .unwrap_or(Loss::Nothing)
    }

    /// Whether the line has made `new` from `old`, as in `jq … OLD > NEW` and `gofmt OLD > NEW`.
    fn is_made_from(&self, new: &str, old: &str) -> bool {
        let formats = |run: &Run| {
            run.matches(FORMATTERS) && matches!(&run.args[..], [arg] if join(&run.cwd, arg) == old)
        };
        let mut files = self.analysis.files.iter().take(super::MAX_SAVED);
        files.any(|file| match file.action {
            Action::Read => file.path == old && file.flow.copies.iter().any(|it| it == new),
            // A redirection comes before its command.
            Action::Write => {
                file.path == new && (self.analysis.runs.get(file.after_runs)).is_some_and(formats)
            }
            _ => false,
        })
    }

    /// Whether the name of `file` says that it comes from an earlier run of such a command.
    fn is_made_again(&self, search: &Search, file: &FileUse) -> bool {
        let Some(path) = below(&file.path, &self.event.project_dir()).map(str::to_owned) else {
            return false;
        };
        let (stem, endings) = file_name(&path).split_once('.').unwrap_or_default();
        let is_archive = (endings.split('.')).any(|it| matches!(it, "tar" | "tgz"))
            && self
                .run_of(file)
                .is_some_and(|run| run.matches("tar|gtar|bsdtar"))
            && !words(&path)
                .iter()
                .any(|it| KEPT_ARCHIVES.contains(&it.as_str()));
        let is_report = matches!(stem, "out" | "output")
            && file.source.is_none()
            && REPORT_ENDINGS.contains(&endings);
        // One that git tracks is kept on purpose, and somebody may have changed it by hand.
        let is_untracked = || {
            let status = self.event.git().status(&file.path);
            matches!(status, Ok(FileStatus::Untracked | FileStatus::Ignored))
        };
        (is_archive || is_report) && search.disk.exists(&file.path) && is_untracked()
    }

    /// Whether `file` is what its script writes again each time that it runs.
    fn is_own_output(&self, search: &Search, file: &FileUse) -> bool {
        let is_renaming =
            self.moved == file.source && self.moved.as_ref().is_some_and(|it| is_file(search, it));
        // A fixed text or a template is for a first run, and people then make the file their own.
        let is_template = match &file.source {
            Some(source) => TEMPLATE_WORDS
                .iter()
                .any(|it| file_name(source).contains(it)),
            None => file
                .text
                .as_ref()
                .is_some_and(|it| !it.contains(UNKNOWN) && !it.trim().is_empty()),
        };
        // Git mostly ignores a source because it is generated, but also ignores local settings.
        let is_generated = || {
            !["config", "local", "settings"]
                .iter()
                .any(|it| file_name(&file.path).contains(it))
                && self.event.git().status(&file.path) == Ok(FileStatus::Ignored)
        };
        let is_written_by_hand = || {
            is_source(&file.path)
                && (is_glob(&file.path) || search.disk.exists(&file.path) && !is_generated())
        };
        !is_renaming
            && !is_env_file(&file.path)
            && !is_database(&file.path)
            && (!is_template && !is_written_by_hand() || search.is_generated(&file.path))
    }

    /// The file that an earlier command has moved to `file`, where the disk does not show it yet.
    fn moved_to(&self, search: &Search, file: &FileUse) -> Option<&str> {
        let path = file.if_unset.as_ref().unwrap_or(&file.path);
        let may_be_folder = self.has_made_folders && !file_name(path).contains('.');
        let is_moved_on = self.moves.iter().any(|(_, source)| *source == file.path);
        let (_, earlier) = self.moves.iter().find(|(target, _)| *target == file.path)?;
        let is_one_file = !is_glob(path) && !path.contains(UNKNOWN) && !may_be_folder;
        (is_one_file && !is_moved_on && is_file(search, earlier) && !search.disk.exists(path))
            .then_some(earlier)
    }

    /// What a file tool loses by writing over `path`.
    pub(super) fn of_rewriting(&self, path: &str) -> Loss {
        let in_home = below(path, &self.event.home_dir());
        match self.search() {
            _ if in_home.is_some_and(|rest| AGENTS_NOTES.iter().any(|it| rest.starts_with(it))) => {
                Loss::Nothing
            }
            Some(search) => self.of_writing(search, path, self.event.new_text(path).as_deref()),
            None => Loss::Unknown,
        }
    }

    fn of_writing(&self, search: &Search, path: &str, text: Option<&str>) -> Loss {
        let Some(path) = search.disk.resolve(path).filter(|it| is_file(search, it)) else {
            return Loss::Nothing;
        };
        match (text, read(search, &path)) {
            (Some(new), Some(old)) if is_revision(&String::from_utf8_lossy(&old), new) => {
                Loss::Nothing
            }
            _ => self.of_losing(search, &path),
        }
    }

    fn of_copying(&self, search: &Search, source: &str, target: &str) -> Loss {
        let Some(target) = search.disk.resolve(target) else {
            return Loss::Unknown;
        };
        let replaces = |path: &str| {
            let source = format!("{source}{}", below(path, &target).unwrap_or_default());
            search.disk.exists(&source)
                && read(search, path).is_none_or(|old| Some(old) != read(search, &source))
        };
        if !is_file(search, &target) {
            return match search.disk.exists(&target) && !is_file(search, source) {
                true => self.lost(&[&target], true, UNCOMMITTED, &replaces),
                false => Loss::Nothing,
            };
        }
        // An installed program is built again and again.
        let is_program = target.contains("/bin/") && !file_name(&target).contains('.');
        match is_program || search.disk.exists(source) && !replaces(&target) {
            true => Loss::Nothing,
            false => self.of_losing(search, &target),
        }
    }

    /// Changes to a tracked file that the agent has worked on in this conversation are its own.
    fn of_losing(&self, search: &Search, path: &str) -> Loss {
        let statuses = match search.conversation.get(path) {
            Some(Record::Edited | Record::FILE) => &[FileStatus::Untracked, FileStatus::Ignored],
            _ => UNCOMMITTED,
        };
        self.lost(&[path], false, statuses, &|_| true)
    }
}

fn is_file(search: &Search, path: &str) -> bool {
    search.disk.allow_lookup(path)
        && search
            .event
            .files()
            .stat(path)
            .is_ok_and(|it| it.kind == FileKind::File)
}

/// The content of a file that is small enough to compare. What is read may be recorded, so a file
/// that looks like a secret's is not.
fn read(search: &Search, path: &str) -> Option<Vec<u8>> {
    let is_secret = is_env_file(path)
        || [".pem", ".key", "/id_", "credential"]
            .iter()
            .any(|it| path.contains(it));
    let files = search.event.files();
    let is_small = || {
        files
            .stat(path)
            .is_ok_and(|it| it.size <= MAX_COMPARED_BYTES.into())
    };
    (!is_secret && search.disk.allow_lookup(path) && is_small())
        .then(|| files.read(path, 0, MAX_COMPARED_BYTES).ok())?
}

/// Whether `new` is another version of `old`, and not something else in its place: it is not much
/// shorter, and has many of the same words.
fn is_revision(old: &str, new: &str) -> bool {
    fn words(text: &str) -> BTreeSet<&str> {
        let words = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() > 2);
        words.take(MAX_COMPARED_WORDS).collect()
    }
    let old = old.trim_start_matches('\u{feff}').trim();
    if old.len() < MIN_LOST_BYTES {
        return true;
    }
    let is_omission = |line: &&str| {
        line.trim_start().starts_with(['/', '#', '<', '{', '.'])
            && line.contains("...")
            && OMISSIONS.iter().any(|it| line.to_lowercase().contains(it))
    };
    let omissions = |text: &str| text.lines().filter(is_omission).count();
    if new.len() < old.len() && omissions(new) > omissions(old) {
        return false;
    }
    let old_words = words(old);
    new.len() * 2 >= old.len() && old_words.intersection(&words(new)).count() * 4 > old_words.len()
}
