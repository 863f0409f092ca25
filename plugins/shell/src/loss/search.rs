//! Finds the files under a path that git could not bring back, and that no tool would make again.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use guards_common::{Disk, Places, below, file_name, is_within};
use hookwall_sdk::{Change, Event, FileError, FileKind, FileStatus, GitError};

use super::conversation::Conversation;
use super::worth::Name;
use crate::rules::NAMED_FILES;

/// The most names to go through in one call. This many fit the default fuel and deadline.
const MAX_NAMES: usize = 20_000;
/// After this many questions to git, the next is about the whole folder.
const SINGLE_QUESTIONS: usize = 2;
/// A folder with one of these files in it is a tool's.
const TOOL_MARKERS: &[&str] = &[
    "pyvenv.cfg",
    "CACHEDIR.TAG",
    "CMakeCache.txt",
    "Manifest.lock",
];

const GENERATED_MARKS: &[&str] = &["generated", "do not edit", "do not modify", ".gen."];
const HEADER_BYTES: u32 = 512;
/// The first bytes of a program for Linux, and of one for macOS.
const PROGRAM_MARKS: [&[u8]; 2] = [b"\x7fELF", b"\xcf\xfa\xed\xfe"];

pub(super) const UNCOMMITTED: &[FileStatus] = &[
    FileStatus::Modified,
    FileStatus::Untracked,
    FileStatus::Ignored,
];

/// Why a search has no answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unsure {
    /// The disk or the repository cannot be seen.
    Unseen,
    /// There is too much to go through, or a folder cannot be listed.
    Unchecked,
}

/// Which files a command would destroy.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a> {
    pub(super) statuses: &'a [FileStatus],
    pub(super) accepts: &'a dyn Fn(&str, FileStatus) -> bool,
}

pub(super) struct Search<'a> {
    pub(super) event: &'a Event,
    pub(super) disk: Disk<'a>,
    /// With their links followed.
    pub(super) places: Places,
    pub(super) conversation: Conversation<'a>,
    names: Cell<usize>,
    /// Git's answers so far, each with the path that it is about.
    answers: RefCell<Vec<(String, Rc<[Change]>)>>,
}

impl<'a> Search<'a> {
    /// `None` if the facts cannot be had.
    pub(super) fn new(event: &'a Event) -> Option<Self> {
        let (disk, named) = (Disk::new(event, false), Places::new(event));
        let is_granted = ["stat", "read", "git"]
            .iter()
            .all(|grant| event.is_granted(grant));
        (is_granted && disk.shows(&named.project)).then(|| Self {
            event,
            places: Places {
                home: disk.resolve(&named.home).unwrap_or(named.home),
                project: disk.resolve(&named.project).unwrap_or(named.project),
            },
            disk,
            conversation: Conversation::new(event),
            names: Cell::new(0),
            answers: RefCell::default(),
        })
    }

    /// Adds some of what would be lost at or under `path`, whose links have been followed.
    pub(super) fn add_lost(
        &self,
        path: &str,
        filter: Filter,
        lost: &mut Vec<String>,
    ) -> Result<(), Unsure> {
        let name = Name::new(&self.places, path);
        if lost.len() > NAMED_FILES || self.places.is_temporary(path) || name.is_output_folder(None)
        {
            return Ok(());
        }
        let kind = match self.event.files().stat(path) {
            Ok(about) => about.kind,
            // A container or another user may see other folders than we do.
            Err(FileError::NotFound) if self.places.is_users(path) => return Ok(()),
            Err(_) => return Err(Unsure::Unseen),
        };
        if kind == FileKind::Other || kind == FileKind::File && name.is_junk(None) {
            return Ok(());
        }
        if let Some((checkout, inside)) = format!("{path}/").split_once("/.git/") {
            let holds_history =
                matches!(inside, "" | "objects/" | "refs/") && kind == FileKind::Folder;
            return if holds_history {
                self.add_history(checkout, filter, lost)
            } else {
                Ok(())
            };
        }
        if kind == FileKind::Folder {
            self.add_history(path, filter, lost)?;
        }

        let changes = self.changes(path)?;
        for change in changes
            .iter()
            .filter(|it| filter.statuses.contains(&it.status))
        {
            self.walk(&change.path, change.status, &changes, filter, lost)?;
        }
        Ok(())
    }

    /// Adds the commits of the repository in `checkout`, if there is one and nobody else has them.
    fn add_history(
        &self,
        checkout: &str,
        filter: Filter,
        lost: &mut Vec<String>,
    ) -> Result<(), Unsure> {
        let git_folder = format!("{checkout}/.git");
        let is_at_risk = filter.statuses == UNCOMMITTED
            && (filter.accepts)(&format!("{git_folder}/objects"), FileStatus::Untracked)
            && self
                .event
                .files()
                .stat(&git_folder)
                .is_ok_and(|it| it.kind == FileKind::Folder);
        if is_at_risk
            && self.event.git().unpushed_commits(checkout) != Ok(0)
            && !self.conversation.has_made(&git_folder)
        {
            lost.push(git_folder);
        }
        Ok(())
    }

    /// What git says of `path`. Outside any repository, all of it is untracked.
    fn changes(&self, path: &str) -> Result<Vec<Change>, Unsure> {
        let answered = |path: &str| {
            let answers = self.answers.borrow();
            answers
                .iter()
                .find(|(folder, _)| is_within(path, folder))
                .map(|(_, it)| it.clone())
        };
        let has_own_repository = self.disk.exists(&format!("{path}/.git"));
        let all = match answered(path).filter(|_| !has_own_repository) {
            Some(all) => all,
            None => {
                let folder = path.rsplit_once('/').map_or(path, |(folder, _)| folder);
                let widens = self.answers.borrow().len() >= SINGLE_QUESTIONS
                    && !has_own_repository
                    && !folder.is_empty();
                let asked = if widens { folder } else { path };
                let all: Rc<[Change]> = match self.event.git().changes(asked) {
                    Ok(all) => all.into(),
                    Err(GitError::NoRepository) => [Change {
                        path: asked.into(),
                        status: FileStatus::Untracked,
                    }]
                    .into(),
                    Err(GitError::NotFound) => [].into(),
                    Err(GitError::Unreadable) => return Err(Unsure::Unseen),
                    Err(GitError::TooLarge) => return Err(Unsure::Unchecked),
                };
                self.answers
                    .borrow_mut()
                    .insert(0, (asked.into(), all.clone()));
                all
            }
        };
        self.count(all.len() / 16)?;
        let mut changes =
            Vec::from_iter(all.iter().filter(|it| is_within(&it.path, path)).cloned());
        if changes.first().is_none_or(|it| it.path != path)
            && let Some(outer) = all.iter().rfind(|it| is_within(path, &it.path))
        {
            // The folder above is unknown to git, but `path` may be in a repository within it.
            if self
                .event
                .git()
                .repository(path)
                .is_ok_and(|it| is_within(&it.root, &outer.path))
            {
                return self
                    .event
                    .git()
                    .changes(path)
                    .map_err(|_| Unsure::Unchecked);
            }
            changes.insert(
                0,
                Change {
                    path: path.into(),
                    status: outer.status,
                },
            );
        }
        Ok(changes)
    }

    fn count(&self, names: usize) -> Result<(), Unsure> {
        self.names.update(|count| count + names);
        (self.names.get() <= MAX_NAMES)
            .then_some(())
            .ok_or(Unsure::Unchecked)
    }

    /// Goes through `top`, all of which has `status`, except what `changes` lists apart.
    fn walk(
        &self,
        top: &str,
        status: FileStatus,
        changes: &[Change],
        filter: Filter,
        lost: &mut Vec<String>,
    ) -> Result<(), Unsure> {
        let (files, mut pending) = (self.event.files(), vec![top.to_owned()]);
        while let Some(path) = pending.pop().filter(|_| lost.len() <= NAMED_FILES) {
            self.count(1)?;
            let name = Name::new(&self.places, &path);
            let is_listed_apart =
                path != top && changes.binary_search_by(|it| it.path.cmp(&path)).is_ok();
            if is_listed_apart || name.is_output_folder(None) {
                continue;
            }
            if !self.disk.allow_lookup(&path) {
                return Err(Unsure::Unchecked);
            }
            let about = match files.stat(&path) {
                Ok(about) => about,
                // A link that leads nowhere. A name that is not UTF-8 cannot be looked up either.
                Err(FileError::NotFound) if !path.contains(char::REPLACEMENT_CHARACTER) => continue,
                Err(_) => return Err(Unsure::Unchecked),
            };
            let is_link = || files.resolve(&path) != path;
            if about.kind == FileKind::File {
                let is_work = about.size > 0
                    && (filter.accepts)(&path, status)
                    && !name.is_junk(Some(status));
                if is_work
                    && !is_link()
                    && (status == FileStatus::Modified || !self.is_replaceable(&path, status))
                {
                    lost.push(path);
                }
            } else if about.kind == FileKind::Folder
                && !name.is_output_folder(Some(status))
                && !is_link()
            {
                let names = files.entries(&path).map_err(|_| Unsure::Unchecked)?;
                let has = |name: &str| names.iter().any(|it| it == name);
                if has(".git")
                    && self
                        .event
                        .git()
                        .repository(&path)
                        .is_ok_and(|it| it.root == path)
                {
                    self.add_lost(&path, filter, lost)?;
                } else if !TOOL_MARKERS.iter().any(|it| has(it)) {
                    pending.extend(names.iter().rev().map(|name| format!("{path}/{name}")));
                }
            }
        }
        Ok(())
    }

    /// Whether a file that git has never seen is a spare copy, has been built, or is the agent's own.
    fn is_replaceable(&self, path: &str, status: FileStatus) -> bool {
        let stem = path.rsplit_once('.').and_then(|(stem, ending)| {
            let is_typeset = matches!(ending, "toc" | "bbl" | "blg")
                || ending == "pdf" && status == FileStatus::Ignored;
            is_typeset.then_some(stem)
        });
        let sources = stem
            .iter()
            .flat_map(|stem| ["tex", "md", "typ"].map(|it| format!("{stem}.{it}")));
        (sources.chain(Name::original(path).map(Into::into))).any(|it| self.disk.exists(&it))
            || self.is_compiled_program(path, status)
            || self.conversation.has_made(path)
    }

    /// Such a file has no ending, so only its first bytes tell it from a person's.
    fn is_compiled_program(&self, path: &str, status: FileStatus) -> bool {
        status == FileStatus::Ignored
            && is_within(path, &self.places.project)
            && !file_name(path).contains('.')
            && (self.event.files().read(path, 0, 4))
                .is_ok_and(|start| PROGRAM_MARKS.iter().any(|it| start == *it))
    }

    /// Whether the file says, by its name or its first lines, that a program has written it.
    pub(super) fn is_generated(&self, path: &str) -> bool {
        let start = (self.disk.allow_lookup(path))
            .then(|| self.event.files().read(path, 0, HEADER_BYTES).ok());
        let start = String::from_utf8_lossy(&start.flatten().unwrap_or_default()).to_lowercase();
        let name = below(path, &self.places.project).unwrap_or(file_name(path));
        (GENERATED_MARKS.iter()).any(|mark| start.contains(mark) || name.contains(mark))
    }

    /// Whether `path` is in a submodule or another checkout within the working tree `root`.
    pub(super) fn is_in_inner_repository(&self, root: &str, path: &str) -> bool {
        let folders = path
            .rmatch_indices('/')
            .filter_map(|(at, _)| path.get(..at));
        (folders.take_while(|it| it.len() > root.len()))
            .any(|it| self.disk.exists(&format!("{it}/.git")))
    }

    /// The targets of the links to folders under `top`, the nearest first.
    pub(super) fn linked_folders(&self, top: &str) -> Vec<String> {
        let files = self.event.files();
        let (mut pending, mut found) = (VecDeque::from_iter(self.disk.resolve(top)), Vec::new());
        while let Some(folder) = pending.pop_front() {
            for path in self.disk.children(&folder) {
                // At the limit, the disk reports that not all was checked.
                let Some(target) = self.disk.resolve(&path) else {
                    return found;
                };
                match files.stat(&target).map(|it| it.kind) {
                    Ok(FileKind::Folder) if target == path => pending.push_back(path),
                    Ok(FileKind::Folder) => found.push(target),
                    _ => {}
                }
            }
        }
        found
    }

    /// The words for `lost` in a reason.
    pub(super) fn describe(&self, lost: &[String]) -> Vec<String> {
        let short = |path: &String| {
            let (checkout, is_history) = path
                .strip_suffix("/.git")
                .map_or((&**path, false), |it| (it, true));
            let name = match (
                below(checkout, &self.places.project),
                below(checkout, &self.places.home),
            ) {
                (Some(rest), _) if !rest.is_empty() => rest.trim_start_matches('/').into(),
                (_, Some(rest)) => format!("~{rest}"),
                _ => guards_common::for_people(checkout),
            };
            // The folder tells apart files that have one name, such as `migration.sql`.
            let end = name
                .rmatch_indices('/')
                .nth(1)
                .and_then(|(at, _)| name.get(at..));
            let name = match end.filter(|_| name.len() > 60) {
                Some(end) => format!("…{end}"),
                None => name,
            };
            if is_history {
                format!("unpushed commits in {name}")
            } else {
                name
            }
        };
        lost.iter().take(NAMED_FILES + 1).map(short).collect()
    }
}
