//! Remembers the files that the agent has made in this conversation, so that it may tidy them up.
//!
//! A record is made before the call runs, since only then can we see that the path is new. If one
//! cannot be stored or read, the agent is merely asked about its own file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use guards_common::below;
use hookwall_sdk::Event;

use super::worth::is_database;

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const MAX_KEY_BYTES: usize = 1024;
/// How long a command is taken to go on writing into a folder that it has made.
const COMMAND_MS: u64 = 15 * 60 * 1000;
/// The same for a tool that writes a migration.
const MIGRATION_MS: u64 = 30 * 1000;
const MIGRATION_FOLDERS: &[&str] = &["/migrate/", "/migrations/", "/versions/"];
/// Some file systems keep times this coarsely.
const CLOCK_MS: u64 = 2000;

/// What the agent has done to a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Record {
    /// It has made the files there that were last changed between these times. Others have been
    /// moved in, or added by somebody else.
    Made(u64, u64),
    /// It has changed a file that was there before.
    Edited,
}

impl Record {
    pub(super) const FILE: Self = Self::Made(0, u64::MAX);
    pub(super) const NOT_MADE: Self = Self::Made(u64::MAX, u64::MAX);

    /// A folder that a command fills now. A copy may keep its files' old times.
    pub(super) fn folder(now: u64, is_copy: bool) -> Self {
        let from = if is_copy {
            0
        } else {
            now.saturating_sub(CLOCK_MS)
        };
        Self::Made(from, now.saturating_add(COMMAND_MS))
    }
}

pub(super) struct Conversation<'a> {
    event: &'a Event,
    /// `None` if nothing can be remembered.
    id: Option<String>,
    known: RefCell<BTreeMap<String, Option<Record>>>,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(event: &'a Event) -> Self {
        Self {
            event,
            id: Some(event.session_id()).filter(|id| !id.is_empty() && event.is_granted("state")),
            known: RefCell::default(),
        }
    }

    fn key(&self, path: &str) -> Option<String> {
        Some(format!("{} {path}", self.id.as_ref()?)).filter(|key| key.len() <= MAX_KEY_BYTES)
    }

    pub(super) fn get(&self, path: &str) -> Option<Record> {
        let read = || {
            let value = self.event.state().try_get(&self.key(path)?)?;
            Some(match str::from_utf8(&value).ok()?.split_once(' ') {
                Some((from, until)) => Record::Made(from.parse().ok()?, until.parse().ok()?),
                None => Record::Edited,
            })
        };
        *self
            .known
            .borrow_mut()
            .entry(path.into())
            .or_insert_with(read)
    }

    pub(super) fn set(&self, path: &str, record: Record) {
        let value = match record {
            Record::Made(from, until) => format!("{from} {until}"),
            Record::Edited => "edited".into(),
        };
        if let Some(key) = self.key(path).filter(|_| self.get(path) != Some(record)) {
            self.event.state().try_set(&key, value, Some(KEPT_FOR));
        }
    }

    /// In place of a path, this is the key for the project's latest migration.
    fn migrations(&self) -> String {
        format!("migrations of {}", self.event.project_dir())
    }

    /// Notes that a tool is about to write a migration, under a name of its own choice. A file's time
    /// does not tell it from one that a formatter has touched, so those that are `present` are noted first.
    pub(super) fn expect_migration(&self, now: u64, present: &[String]) {
        let earlier = self.get(&self.migrations());
        for path in present.iter().filter(|it| self.get(it).is_none()) {
            match self.has_made(path) {
                true => self.set(path, earlier.unwrap_or(Record::FILE)),
                false => self.set(path, Record::NOT_MADE),
            }
        }
        let until = now.saturating_add(MIGRATION_MS);
        self.set(
            &self.migrations(),
            Record::Made(now.saturating_sub(CLOCK_MS), until),
        );
    }

    /// Whether a migration would be at `path`.
    pub(super) fn is_migration(&self, path: &str) -> bool {
        let inside = below(path, &self.event.project_dir()).map(|it| format!("{it}/"));
        inside.is_some_and(|inside| MIGRATION_FOLDERS.iter().any(|it| inside.contains(it)))
            && !is_database(path)
    }

    /// Whether the agent has made the file or folder at `path`.
    pub(super) fn has_made(&self, path: &str) -> bool {
        let migrations = self.is_migration(path).then(|| self.migrations());
        let folders = path
            .rmatch_indices('/')
            .filter_map(|(at, _)| path.get(..at));
        match [path]
            .into_iter()
            .chain(folders)
            .chain(migrations.as_deref())
            .find_map(|it| self.get(it))
        {
            Some(Record::FILE) if self.get(path).is_some() => true,
            Some(Record::Made(from, until)) if (from, until) != (0, u64::MAX) => self
                .event
                .files()
                .modified_ms(path)
                .is_ok_and(|time| (from..=until).contains(&time)),
            _ => false,
        }
    }
}
