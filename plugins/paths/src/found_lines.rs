//! Whether the lines that a search would find in a secret file hold no secret.

use guards_common::{is_within, run_of};
use hookwall_sdk::FileContent;
use hookwall_shell::{Action, Analysis, FileUse, UNKNOWN, finds_only_settings, searched_words};

use crate::level::Facts;
use crate::rules::Class;

const SECRET_WORDS: &[&str] = &["AUTH", "CRED", "DATABASE", "KEY", "PASS", "SECRET", "TOKEN"];
const ONLY_LOOKING: &[&str] = &[
    "cat|cd|cut|echo|egrep|fgrep|grep|head|ls|lsof|ps|pwd|rg|sort|tail|test|true|wc|which",
    "docker ps",
    "git branch|diff|log|status",
];
/// A longer line is not looked through for each of its files.
const MAX_STEPS: usize = 64;

/// What is known of one search.
pub(crate) struct FoundLines {
    /// Each line has one of these.
    words: Vec<String>,
    /// Whether its pattern asks for plain settings by their names.
    picks_settings: bool,
    /// Whether the file will still be as the disk shows it.
    is_disk_current: bool,
}

impl FoundLines {
    pub(crate) fn of_tool(pattern: &str) -> Self {
        Self {
            words: searched_words(pattern),
            picks_settings: finds_only_settings(pattern),
            is_disk_current: true,
        }
    }

    /// `None` if the command may show any line of `file`.
    pub(crate) fn of_command(analysis: &Analysis, file: &FileUse) -> Option<Self> {
        let run = run_of(analysis, file).filter(|_| !file.words.is_empty())?;
        let is_pattern = |arg: &&String| searched_words(arg) == file.words;
        let mut patterns = run
            .args
            .iter()
            .take(MAX_STEPS)
            .filter(is_pattern)
            .peekable();
        Some(Self {
            words: file.words.clone(),
            picks_settings: patterns.peek().is_some() && patterns.all(|it| finds_only_settings(it)),
            is_disk_current: has_only_looked(analysis, file.after_runs),
        })
    }

    /// Each file that a glob matches has to be asked about as well.
    pub(crate) fn are_harmless(&self, facts: &Facts, class: Class, path: &str) -> bool {
        let event = facts.event;
        let disk = facts.disk.filter(|disk| {
            class == Class::Env
                && !self.words.is_empty()
                && !path.contains(UNKNOWN)
                && !path.contains("/**/")
                && ["secrets", "read"].iter().all(|it| event.is_granted(it))
                && disk.shows(&event.project_dir())
        });
        let Some(disk) = disk else {
            return class.is_secret() && self.picks_settings;
        };
        let is_harmless = match disk.is_missing(path) {
            // Like a read, a search for a secret is denied even if the file is missing.
            true => {
                is_within(path, &event.project_dir())
                    && !self.words.iter().any(|it| names_secret(it))
            }
            false if !disk.allow_lookup(path) => return false,
            false => match event.secrets().inspect_lines(path, &self.words) {
                Ok(FileContent::Harmless) => true,
                _ => return false,
            },
        };
        self.picks_settings || is_harmless && self.is_disk_current
    }
}

fn names_secret(word: &str) -> bool {
    (SECRET_WORDS.iter()).any(|it| word.to_ascii_uppercase().contains(it))
}

/// Whether the first `count` commands only look around. Any other may put a secret into an environment
/// file, as `artisan key:generate` does.
fn has_only_looked(Analysis { runs, files, .. }: &Analysis, count: usize) -> bool {
    let mut earlier = files.iter().take_while(|it| it.after_runs <= count);
    let is_write = |it: &FileUse| it.action == Action::Write && !it.path.starts_with("/dev/");
    count.max(files.len()) <= MAX_STEPS
        && (runs.iter().take(count)).all(|run| ONLY_LOOKING.iter().any(|it| run.matches(it)))
        && !earlier.any(is_write)
}
