//! How strict to be about a protected path, given what is there and what would become of it.

use guards_common::{Disk, Level, Places, below, file_name, is_glob, is_within};
use hookwall_sdk::{Event, FileContent};
use hookwall_shell::{Flow, UNKNOWN};

use crate::rules::{Access, Class, Rules, is_key_name};

pub(crate) struct Facts<'a> {
    pub(crate) event: &'a Event,
    pub(crate) rules: &'a Rules,
    /// `None` if the path is on another machine.
    pub(crate) disk: Option<&'a Disk<'a>>,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(event: &'a Event, rules: &'a Rules, disk: Option<&'a Disk<'a>>) -> Self {
        Self { event, rules, disk }
    }

    /// Whether the disk shows that nothing is at `path`.
    pub(crate) fn is_missing(&self, path: &str) -> bool {
        let is_exact = !is_glob(path) && !path.contains(UNKNOWN);
        self.disk.is_some_and(|disk| {
            is_exact && disk.is_missing(path) && disk.shows(&self.event.project_dir())
        })
    }

    pub(crate) fn content(&self, path: &str) -> FileContent {
        let may_look = self.event.is_granted("secrets")
            && self.disk.is_some_and(|disk| disk.allow_lookup(path));
        (may_look
            .then(|| self.event.secrets().inspect(path).ok())
            .flatten())
        .unwrap_or(FileContent::Unknown)
    }

    /// For a read whose text reaches the model. A file that is missing now is still protected, since
    /// the same call may create it.
    pub(crate) fn of_showing(&self, class: Class, path: &str) -> Level {
        match class.is_secret() && self.content(path) == FileContent::Harmless {
            true => Level::Off,
            false => Level::Deny,
        }
    }

    /// For a read or a move whose text goes where `flow` says.
    pub(crate) fn of_flow(&self, class: Class, path: &str, flow: &Flow) -> Level {
        let is_projects = class == Class::Env || is_within(path, &self.event.project_dir());
        // A copy under an ordinary name could be read by the next call.
        let is_protected = |copy: &String| {
            self.rules
                .forbids(Access::Read, &copy.replace(['*', '?'], ""))
                .is_some_and(Class::is_secret)
        };
        match flow {
            _ if !class.is_secret() || flow.shown || flow.sent => self.of_showing(class, path),
            _ if flow.copies.is_empty() => Level::Off,
            _ if !is_projects => Level::Deny,
            _ if flow.copies.iter().all(is_protected) => Level::Off,
            _ => self.of_showing(class, path).min(Level::Ask),
        }
    }

    /// For a write or a deletion. With `keeps`, all that is in the file stays.
    pub(crate) fn of_writing(&self, class: Class, path: &str, keeps: bool) -> Level {
        let places = Places::new(self.event);
        let is_scratch =
            self.disk.is_some() && places.is_temporary(path) && !self.rules.is_own(path);
        match class {
            _ if is_scratch && class != Class::Listed => Level::Off,
            Class::Env if keeps || self.is_missing(path) => Level::Off,
            Class::Env => Level::Ask,
            Class::Credential if is_key_name(path) && is_within(path, &places.project) => {
                if self.is_missing(path) {
                    Level::Off
                } else {
                    Level::Ask
                }
            }
            _ => Level::Deny,
        }
    }

    /// Whether `path` is an agent's folder that no running agent reads, as in a test's output.
    pub(crate) fn is_inactive_settings(&self, path: &str) -> bool {
        let folder = path.strip_suffix(file_name(path)).unwrap_or(path);
        let in_project =
            below(folder, &self.event.project_dir()).filter(|rest| !rest.contains("/."));
        in_project.is_some()
            && !is_within(&self.event.cwd(), folder)
            && !is_glob(path)
            && !self.rules.is_own(path)
            && in_project != Some("/")
    }
}
