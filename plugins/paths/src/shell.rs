//! Gives a command's files the answers that the file and search tools get.

use std::collections::BTreeSet;

use hookwall_sdk::{Event, Search, Verdict};
use hookwall_shell::{Action, FileUse, Gap, UNKNOWN};

use crate::expansion::{Disk, WILDCARDS, aimed_at};
use crate::pattern::below;
use crate::rules::{Access, Class, Rules};
use crate::{Settings, disarm, search, shorten};

/// Each path takes a look at the disk, whose time fuel does not count.
const MAX_PATHS: usize = 2000;

pub(crate) fn judge(event: &Event, rules: &Rules, settings: &Settings) -> Verdict {
    let analysis = hookwall_shell::analyze(event);
    if let Some(objection) = analysis.runs.iter().find_map(disarm::objection) {
        return Verdict::deny(objection);
    }

    let disk = Disk::new(event);
    let (mut seen, mut doubt) = (BTreeSet::new(), None);
    for file in &analysis.files {
        if !seen.insert((&file.path, file.action as u8, file.recursive, file.remote)) {
            continue;
        }
        let disk = (!file.remote && seen.len() <= MAX_PATHS).then_some(&disk);
        match (Check { rules, file, disk }).objection() {
            Some(objection) if file.action == Action::Mention => doubt = doubt.or(Some(objection)),
            Some(objection) => return Verdict::Deny(objection),
            None => {}
        }
    }

    // Code from the network or from a filter is like a script file: the `shell` guard's business.
    let unread = analysis
        .gaps
        .iter()
        .find(|gap| !matches!(gap, Gap::Downloaded | Gap::Generated));
    match (doubt, unread) {
        (Some(objection), _) => Verdict::Ask(objection),
        (None, Some(gap)) if !settings.pass_unreadable => {
            Verdict::Ask(format!("This command {gap}, so its files are not known."))
        }
        (None, None) if seen.len() > MAX_PATHS && !settings.pass_unreadable => {
            Verdict::ask("This command has too many paths to follow their links.")
        }
        _ => Verdict::Pass,
    }
}

struct Check<'a> {
    rules: &'a Rules,
    file: &'a FileUse,
    /// Where to follow links and list folders, if the path is on this machine.
    disk: Option<&'a Disk<'a>>,
}

impl Check<'_> {
    fn objection(&self) -> Option<String> {
        let access = match self.file.action {
            Action::Load => return None,
            Action::Read | Action::Mention => Access::Read,
            _ => Access::Write,
        };
        let path = &self.file.path;
        self.under_name(access, path).or_else(|| {
            let disk = self.disk?;
            let paths = match (self.file.action, path.rsplit_once('/')) {
                // A link is deleted or moved, and what it leads to stays. A glob is then judged
                // as its folder would be.
                (Action::Delete | Action::Move, Some((folder, name))) => {
                    vec![format!("{}/{name}", disk.resolve(folder)?)]
                }
                _ => disk.expand(path),
            };
            let mut others = paths.iter().filter(|other| *other != path);
            others.find_map(|other| self.under_name(access, other))
        })
    }

    fn under_name(&self, access: Access, path: &str) -> Option<String> {
        if access == Access::Read
            && let Some(search) = self.search(path)
        {
            return search::objection(self.rules, &search);
        }
        let mut paths = vec![path.replace(UNKNOWN, "x")];
        if path.contains(WILDCARDS) {
            paths.extend(aimed_at(self.rules, path));
        }
        paths.iter().find_map(|path| {
            let (path, class) = match self.forbids(access, path) {
                Some(class) => (path.clone(), class),
                None => self.inside(path).filter(|_| access == Access::Write)?,
            };
            Some(format!("{} {class}", shorten(&path)))
        })
    }

    fn forbids(&self, access: Access, path: &str) -> Option<Class> {
        if self.file.action == Action::Mention
            && self.rules.forbids(Access::Write, path) == Some(Class::HookSettings)
        {
            return Some(Class::HookSettings);
        }
        let class = self.rules.forbids(access, path)?;
        // Making a secret private is what ssh asks for.
        let is_harmless =
            self.file.action == Action::Chmod && matches!(class, Class::Env | Class::Credential);
        (!is_harmless).then_some(class)
    }

    /// Reading a whole tree is what a search tool does.
    fn search(&self, path: &str) -> Option<Search> {
        match path.split_once("/**/") {
            Some((root, glob)) => Some(Search {
                root: root.into(),
                glob: Some(glob.replace(UNKNOWN, "*")),
            }),
            None if self.file.recursive && !path.contains(WILDCARDS) => Some(Search {
                root: path.into(),
                glob: None,
            }),
            None => None,
        }
    }

    /// A protected place that goes when the folder at `path` does.
    fn inside(&self, path: &str) -> Option<(String, Class)> {
        if !self.file.recursive || self.file.action == Action::Chmod {
            return None;
        }
        let path = path.to_lowercase();
        let mut places = self.rules.fixed_places();
        places.extend(search::known_place(self.rules, &path, "*"));
        places.retain(|place| below(place, &path).is_some());
        places
            .into_iter()
            .find_map(|place| Some((place.clone(), self.forbids(Access::Write, &place)?)))
    }
}
