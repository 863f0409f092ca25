//! What would be lost, going by the disk and by git.

mod conversation;
mod generators;
mod git;
mod new_files;
mod overwrite;
mod programs;
mod search;
pub(crate) mod worth;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use guards_common::{
    GitCommand, below, excluded_globs, file_name, is_glob, is_temporary_folder, is_within,
};
use hookwall_glob::{covers_path, windows};
use hookwall_sdk::{Event, FileKind, FileStatus, WriteKind};
use hookwall_shell::{Action, Analysis, FileUse, Run, UNKNOWN, WriteMode};

use crate::rules::Finding;
pub(crate) use new_files::PLAIN_PROGRAMS;
use search::{Filter, Search, UNCOMMITTED, Unsure};

/// Only this many copies in one line count as keeping a file safe, so that the work stays linear.
const MAX_SAVED: usize = 256;
/// Commands that leave only a link, or a copy of some files.
const PARTIAL_COPIES: &[&str] = &[
    "ln|cp -s|--symbolic|--symbolic-link",
    "rsync -f|-u|--filter|--exclude-from|--files-from|--existing|--update|--max-size|--min-size",
    "tar -X|--exclude-from|-T|--files-from",
    "zip -@|[-]@",
];
const PERSONAL_FOLDERS: &[&str] = &[
    "/Desktop",
    "/Documents",
    "/Downloads",
    "/Movies",
    "/Music",
    "/Pictures",
    "/Videos",
];

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Loss {
    Nothing,
    /// The words that name its parts.
    Of(Vec<String>),
    /// The facts cannot be had. That never means that nothing is lost.
    Unknown,
}

/// A call as far as it has been followed. The disk is as it was before the call, so this keeps
/// what earlier commands have changed about it.
pub(crate) struct Line<'a> {
    pub(crate) event: &'a Event,
    pub(crate) analysis: &'a Analysis,
    /// Set up when it is first needed, since most calls need no fact.
    search: OnceCell<Option<Search<'a>>>,
    saved: Vec<Saved>,
    /// Each move's target and its source.
    moves: Vec<(String, String)>,
    /// The paths that have been deleted, and not written since.
    deleted: BTreeSet<String>,
    /// Each copy whose original has since been deleted, and that original.
    last_copies: Vec<(String, String)>,
    /// What the latest move takes away.
    moved: Option<String>,
    has_made_folders: bool,
    git: git::History,
}

/// Files that an earlier command has copied, moved, stashed or committed.
struct Saved {
    path: String,
    statuses: &'static [FileStatus],
    by: Keeper,
    /// Whether that command may well fail. Then only those count on it that follow it after `&&`.
    may_fail: bool,
}

#[derive(PartialEq, Eq)]
enum Keeper {
    /// A copy at this path.
    Copy(String),
    Stash,
    Commit,
}

impl<'a> Line<'a> {
    pub(crate) fn new(event: &'a Event, analysis: &'a Analysis) -> Self {
        Self {
            event,
            analysis,
            search: OnceCell::new(),
            saved: Vec::new(),
            moves: Vec::new(),
            deleted: BTreeSet::new(),
            last_copies: Vec::new(),
            moved: None,
            has_made_folders: false,
            git: git::History::default(),
        }
    }

    fn search(&self) -> Option<&Search<'a>> {
        self.search.get_or_init(|| Search::new(self.event)).as_ref()
    }

    /// What a use of a path would lose.
    pub(crate) fn of_file(&mut self, file: &FileUse) -> Loss {
        let is_device = ["/dev/", "/proc/", "/sys/"]
            .iter()
            .any(|it| file.path.starts_with(it));
        match file.action {
            _ if file.remote || is_device => Loss::Unknown,
            Action::Delete => {
                // `truncate` counts as a deletion too, and leaves a link in place.
                if self
                    .run_of(file)
                    .is_some_and(|run| run.matches("rm|unlink"))
                {
                    self.deleted.insert(file.path.clone());
                }
                self.of_deletion(file)
            }
            Action::Move => {
                self.moved = Some(file.path.clone());
                Loss::Nothing
            }
            Action::Write => {
                let loss = match file.mode {
                    WriteMode::Replace => self.of_replacement(file),
                    _ => Loss::Nothing,
                };
                self.note_copy(file);
                self.deleted.remove(&file.path);
                loss
            }
            _ => Loss::Nothing,
        }
    }

    /// What `run` would lose under each rule that depends on the disk.
    pub(crate) fn of_run(&mut self, run: &Run) -> Vec<(&'static str, Loss)> {
        // Most scripts stop at their first error.
        if !run.chained && run.script.is_none() {
            self.saved.retain(|saved| !saved.may_fail);
            self.git.has_committed = false;
        }
        if run.fallback {
            (self.saved).retain(|saved| !matches!(saved.by, Keeper::Copy(_)));
        }
        if run.program == "mkdir" {
            self.has_made_folders = true;
        }
        match GitCommand::parse(run) {
            Some(command) => self.of_git(&command),
            None if run.remote => {
                let is_spare = run.program == "dropdb" && self.drops_spare_database(run);
                Vec::from_iter(is_spare.then_some(("db-drop", Loss::Nothing)))
            }
            None => {
                let overwritten = self.of_generator(run).map(|loss| ("overwrite-work", loss));
                overwritten
                    .into_iter()
                    .chain(self.of_program(run))
                    .collect()
            }
        }
    }

    /// Judges a tool that writes files by itself.
    pub(crate) fn judge_file_tool(&self, is_exempt: impl Fn(&str) -> bool) -> Option<Finding<'a>> {
        let writes = self.event.writes();
        writes
            .iter()
            .filter(|path| !is_exempt(path))
            .find_map(|path| {
                let (id, loss) = match self.event.write_kind(path)? {
                    WriteKind::Delete => ("delete-work", self.of_deleting(path)),
                    WriteKind::Replace => ("overwrite-work", self.of_rewriting(path)),
                    _ => return None,
                };
                match loss {
                    Loss::Of(what) => Some(Finding::listing(id, what)),
                    Loss::Nothing | Loss::Unknown => None,
                }
            })
    }

    pub(crate) fn of_deleting(&self, path: &str) -> Loss {
        self.lost(&[path], true, UNCOMMITTED, &|_| true)
    }

    /// The same for a file whose copies are about to go too.
    fn lost_despite_copies(&self, path: &str) -> Loss {
        Line::new(self.event, self.analysis).of_deleting(path)
    }

    /// The same for a path that may be on another machine, if it is not on this one.
    pub(crate) fn of_deleting_existing(&self, path: &str) -> Loss {
        match self.search().is_some_and(|search| search.disk.exists(path)) {
            true => self.of_deleting(path),
            false => Loss::Unknown,
        }
    }

    /// In `mv app/.* .` the glob may match `.git`, but `mv` puts nothing over a folder that holds files.
    pub(crate) fn moves_beside_git(&self, file: &FileUse) -> bool {
        let project = self.event.project_dir();
        let is_beside = |(folder, name)| folder == project && is_glob(name);
        file.action == Action::Write
            && self.is_moved(file)
            && file.path.rsplit_once('/').is_some_and(is_beside)
            && (self.search()).is_some_and(|it| it.disk.shows(&format!("{project}/.git")))
    }

    /// Whether `mv` is what writes or takes `file`.
    fn is_moved(&self, file: &FileUse) -> bool {
        self.run_of(file).is_some_and(|run| run.matches("mv|gmv"))
    }

    /// The command that names `file` as an operand.
    fn run_of(&self, file: &FileUse) -> Option<&'a Run> {
        guards_common::run_of(self.analysis, file)
    }

    fn of_deletion(&mut self, file: &FileUse) -> Loss {
        let run = self.run_of(file);
        if run.is_some_and(|run| run.program.starts_with("trash")) {
            return Loss::Nothing;
        }
        // What has been moved there goes too, and a copy that is there keeps nothing safe.
        let is_hit = |path: &str| is_within(path, &file.path) || covers_path(&file.path, path);
        let is_touched = |copy: &str| is_hit(copy) || is_within(&file.path, copy);
        (self.saved).retain(|saved| !matches!(&saved.by, Keeper::Copy(copy) if is_touched(copy)));
        let moved_in = self
            .moves
            .iter()
            .chain(&self.last_copies)
            .filter_map(|(target, source)| {
                let rest = below(&file.path, target).or(is_hit(target).then_some(""))?;
                Some(format!("{source}{rest}"))
            });
        let mut paths = Vec::from_iter(moved_in);
        for saved in self.saved.iter().filter(|it| is_hit(&it.path)) {
            if let Keeper::Copy(copy) = &saved.by
                && self.last_copies.len() < MAX_SAVED
            {
                self.last_copies.push((copy.clone(), saved.path.clone()));
            }
        }
        // With a final slash, `rm` deletes what is behind a link, and not the link.
        let with_slash = format!("{}/", file_name(&file.path));
        let is_followed =
            run.is_some_and(|run| run.args.iter().any(|arg| arg.ends_with(&with_slash)));
        paths.push(file.path.clone() + if is_followed { "/." } else { "" });

        let root = file.path.split("/**/").next().unwrap_or_default();
        if run.is_some_and(|run| run.matches("find|gfind -L|-follow"))
            && let Some(search) = self.search()
        {
            let pattern = file.path.strip_prefix(root).unwrap_or_default();
            paths.extend(
                search
                    .linked_folders(root)
                    .iter()
                    .map(|it| format!("{it}{pattern}")),
            );
        }
        let is_mirrored = |path: &str| {
            let twin = (file.source.as_ref().zip(below(path, root)))
                .map(|(source, rest)| format!("{source}{rest}"));
            twin.is_some_and(|twin| self.search().is_some_and(|it| it.disk.exists(&twin)))
        };
        let excluded = run.map(excluded_globs).unwrap_or_default();
        let is_excluded = |path: &str| excluded.iter().any(|glob| covers_path(glob, path));
        self.lost(&paths, file.recursive, UNCOMMITTED, &|path| {
            !is_mirrored(path) && !is_excluded(path)
        })
    }

    fn note_copy(&mut self, file: &FileUse) {
        let Some(source) = file
            .source
            .as_ref()
            .filter(|_| self.saved.len() < MAX_SAVED)
        else {
            return;
        };
        (self.last_copies).retain(|(copy, _)| !is_within(source, copy));
        // A copy that skips or leaves out some files does not keep them safe.
        let run = self.run_of(file);
        let is_partial = file.mode == WriteMode::Keep
            || run.is_some_and(|run| {
                !excluded_globs(run).is_empty() || PARTIAL_COPIES.iter().any(|it| run.matches(it))
            });
        if !is_partial && !source.contains(UNKNOWN) && *source != file.path {
            self.saved.push(Saved {
                path: source.clone(),
                statuses: UNCOMMITTED,
                by: Keeper::Copy(file.path.clone()),
                may_fail: self.lacks_folder(&file.path),
            });
        }
        if self.moved.as_ref() == Some(source) {
            self.moves.push((file.path.clone(), source.clone()));
        }
    }

    /// Whether the folder for a new file at `path` does not exist, and is not made by the line.
    fn lacks_folder(&self, path: &str) -> bool {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        // Most copies are followed by nothing, and need not wait for the disk.
        let is_last = self.analysis.runs.len() < 2;
        !is_last
            && !self.has_made_folders
            && self.search().is_some_and(|it| it.disk.is_missing(folder))
    }

    /// What is lost if the files with these `statuses` go that `paths` name and that `accepts`.
    /// The paths may be globs. Unless it is `recursive`, a folder is left alone.
    fn lost(
        &self,
        paths: &[impl AsRef<str>],
        recursive: bool,
        statuses: &[FileStatus],
        accepts: &dyn Fn(&str) -> bool,
    ) -> Loss {
        let Some(search) = self.search() else {
            return Loss::Unknown;
        };
        let saved = self
            .saved
            .iter()
            .filter_map(|it| Some((search.resolve_parent(&it.path)?, it.statuses)));
        let saved = Vec::from_iter(saved);
        let is_saved = |path: &str, status| {
            saved
                .iter()
                .any(|(glob, statuses)| statuses.contains(&status) && shell_covers(glob, path))
        };
        let (mut lost, mut unsure) = (Vec::new(), None);
        for path in paths {
            let accepts = |path: &str, status| accepts(path) && !is_saved(path, status);
            let result = search.add_lost_by(
                path.as_ref(),
                recursive,
                Filter {
                    statuses,
                    accepts: &accepts,
                },
                &mut lost,
            );
            unsure = result.err().or(unsure);
        }
        lost.dedup();
        match unsure.or(search.disk.unchecked().map(|_| Unsure::Unchecked)) {
            _ if !lost.is_empty() => Loss::Of(search.describe(&lost)),
            Some(Unsure::Unchecked) => Loss::Of(vec![
                "as far as can be told: not all of it could be checked".into(),
            ]),
            Some(Unsure::Unseen) => Loss::Unknown,
            None => Loss::Nothing,
        }
    }
}

impl Search<'_> {
    /// `path` with the links above it followed. A command acts on a link itself, and not on its target.
    fn resolve_parent(&self, path: &str) -> Option<String> {
        let (folder, name) = path.rsplit_once('/')?;
        let folder = if folder.is_empty() {
            "/".into()
        } else {
            self.disk.resolve(folder)?
        };
        let path = guards_common::join(&folder, name);
        if !windows::is_absolute(&path) {
            return Some(path);
        }
        // Windows also takes a name in another case, or a short one such as `DOCUME~1`.
        let stored = self.disk.resolve(&path)?;
        let is_same_file = stored.to_lowercase() == path.to_lowercase() || name.contains('~');
        Some(if is_same_file { stored } else { path })
    }

    /// Like [`Self::add_lost`], for a path as a command names it.
    fn add_lost_by(
        &self,
        path: &str,
        recursive: bool,
        filter: Filter,
        lost: &mut Vec<String>,
    ) -> Result<(), Unsure> {
        // An unknown part of a name stands for any text. A name that is wholly unknown could be anything.
        let is_vague = |name: &str| !name.is_empty() && name.chars().all(|c| c == UNKNOWN);
        let (start, pattern) = path
            .split_once("/**/")
            .map_or((path, None), |(start, rest)| (start, Some(rest)));
        if !start.starts_with('/') || start.split('/').any(is_vague) {
            return Err(Unsure::Unseen);
        }
        let start = start.replace(UNKNOWN, "*");
        // A whole temporary or personal folder is never wiped in passing, whatever is in it just now.
        let folder = start.trim_end_matches(['*', '.', '/']);
        let is_personal = below(folder, &self.event.home_dir())
            .is_some_and(|rest| PERSONAL_FOLDERS.contains(&rest));
        if pattern.is_none()
            && (is_temporary_folder(folder) && folder != self.places.project
                || is_personal && self.disk.is_missing(folder))
        {
            return Err(Unsure::Unseen);
        }
        // What git or a filter has picked from a tree is not git's own folder.
        let is_selection = pattern.is_some_and(is_vague);
        let mut found = self.disk.matches(&start);
        found.extend(found.is_empty().then_some(start));
        for path in found {
            let Some(pattern) = pattern.map(|it| it.replace(UNKNOWN, "*")) else {
                let path = self.resolve_parent(&path).ok_or(Unsure::Unchecked)?;
                let is_spared = || {
                    !recursive
                        && self
                            .event
                            .files()
                            .stat(&path)
                            .is_ok_and(|it| it.kind == FileKind::Folder)
                };
                if self.disk.resolve(&path).is_some_and(|it| it == path) && !is_spared() {
                    self.add_lost(&path, filter, lost)?;
                }
                continue;
            };
            let sample = worth::Name::new(
                &self.places,
                &format!("{path}/{}", pattern.replace('*', "x")),
            );
            if sample.is_junk(None) || sample.is_output_folder(None) {
                continue;
            }
            let (root, glob) = (
                self.disk.resolve(&path).ok_or(Unsure::Unchecked)?,
                format!("/**/{pattern}"),
            );
            let accepts = |path: &str, status| {
                below(path, &root).is_some_and(|rest| covers_path(&glob, rest))
                    && !(is_selection && path.contains("/.git/"))
                    && (filter.accepts)(path, status)
            };
            self.add_lost(
                &root,
                Filter {
                    accepts: &accepts,
                    ..filter
                },
                lost,
            )?;
        }
        Ok(())
    }
}

/// Whether a shell would expand `glob` to `path` or to a folder above it.
fn shell_covers(glob: &str, path: &str) -> bool {
    if glob.contains("/**/") {
        return covers_path(glob, path);
    }
    let mut names = path.split('/');
    glob.split('/').all(|glob| {
        names.next().is_some_and(|name| {
            glob == name || is_glob(glob) && guards_common::NameGlob::new(glob).matches(name)
        })
    })
}
