//! Applies the rules for file and search tools to the files that a shell command uses.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::iter;

use guards_common::{
    Disk, Level, WILDCARDS, below, file_name, is_glob, normalize_path, run_of, shorten,
};
use hookwall_sdk::{Event, FileContent, Search, Verdict};
use hookwall_shell::{Action, Analysis, FileUse, Gap, UNKNOWN, WriteMode};

use crate::agent_settings;
use crate::found_lines::FoundLines;
use crate::level::Facts;
use crate::rules::{Access, Class, Rules, is_key_name};
use crate::settings::Settings;
use crate::skills::{self, Text, Written};
use crate::targets::likely_targets;
use crate::verdict::strictest;
use crate::{search, skill_copy, tampering, template, upload};

const PRIVILEGED: &str = "sudo|doas|su|run0|pkexec|runuser";
const MAKING_EXECUTABLE: &str = "chmod +x|a+x|u+x|755 !-x|-r|--reference";
/// A line with more commands or files than this is not looked through for each of its files.
const MAX_STEPS: usize = 16;
/// No system takes a longer path, so an unknown program's argument of this size is data.
const MAX_MENTIONED_BYTES: usize = 4096;

pub(crate) fn judge(event: &Event, rules: &Rules, settings: &Settings) -> Option<Verdict> {
    let analysis = hookwall_shell::analyze(event);
    let of_runs = strictest(analysis.runs.iter().filter_map(tampering::judge));
    if let Some(Verdict::Deny(_)) = of_runs {
        return of_runs;
    }

    let is_privileged = analysis.runs.iter().any(|run| run.matches(PRIVILEGED));
    let disk = Disk::new(event, is_privileged);
    let lines = LazyCell::new(|| String::from_iter(event.commands().into_iter().map(|it| it.line)));
    let mut seen = BTreeSet::new();
    let file_verdicts = analysis.files.iter().filter_map(|file| {
        let is_data = file.action == Action::Mention && file.path.len() >= MAX_MENTIONED_BYTES;
        let facts = Facts::new(event, rules, (!file.remote && !is_data).then_some(&disk));
        let FileUse { path, flow, .. } = file;
        let use_of = (
            file.action as u8,
            file.mode as u8,
            file.recursive,
            file.remote,
        );
        // A search for some words depends on what the line has done before it.
        let search = (!file.words.is_empty()).then_some(file.after_runs);
        let is_new = seen.insert((path, use_of, flow.shown, flow.sent, &flow.copies, search));
        // A repeated use of a path is skipped, except in a skill, where each write can have
        // different text.
        let check = Check {
            facts,
            file,
            analysis: &analysis,
        };
        let verdict = (is_new || skills::applies_to(path)).then(|| check.verdict(|| &lines))?;
        verdict.or_else(|| {
            flow.sent
                .then(|| upload::judge(&check.facts, &analysis, file))?
        })
    });
    if let Some(verdict) = strictest(file_verdicts.chain(of_runs)) {
        return Some(verdict);
    }

    // Downloaded or generated code is left to the `shell` guard, which has rules for it.
    let gap = (analysis.gaps.iter()).find(|gap| !matches!(gap, Gap::Downloaded | Gap::Generated));
    let why = (gap.map(Gap::to_string)).or(disk.unchecked().map(ToString::to_string))?;
    (!settings.pass_unreadable).then(|| {
        Verdict::Ask(format!(
            "This command {why}, so not all of its files could be checked. [rule unchecked]"
        ))
    })
}

struct Check<'a> {
    facts: Facts<'a>,
    file: &'a FileUse,
    analysis: &'a Analysis,
}

impl<'a> Check<'a> {
    /// `line` returns the command line. It is a closure because few checks need it.
    fn verdict(&self, line: impl Fn() -> &'a str) -> Option<Verdict> {
        let access = match self.file.action {
            Action::Load => return None,
            // Scripts hand files to all kinds of programs, and seldom to have them printed.
            Action::Mention if self.file.script.is_some() => return None,
            Action::Read | Action::Mention => Access::Read,
            _ => Access::Write,
        };
        let judge = |path: &String| match self.check_path(access, path) {
            Some(Verdict::Deny(reason)) if self.file.action == Action::Mention => {
                Some(Verdict::Ask(reason))
            }
            Some(verdict) => Some(verdict),
            None => self.skill(path, &line),
        };
        let own = iter::once(&self.file.path).filter_map(judge);
        let others = iter::once_with(|| self.aliases()).flatten();
        strictest(own.chain(others.filter_map(|path| judge(&path))))
            .or_else(|| template::judge(&self.facts, self.analysis, self.file))
    }

    /// The other paths that this one refers to, through links and globs.
    fn aliases(&self) -> Vec<String> {
        let (path, Some(disk)) = (&self.file.path, self.facts.disk) else {
            return Vec::new();
        };
        let mut paths = match (self.file.action, path.rsplit_once('/')) {
            // Deleting or moving a link does not affect its target, so resolve only the parent
            // folder. A glob in the last component is expanded only for hidden names, which are few.
            (action, Some((folder, name)))
                if matches!(action, Action::Delete | Action::Move)
                    || self.replaces_link() && !is_glob(path) =>
            {
                let resolved = disk.resolve(folder).map(|it| format!("{it}/{name}"));
                let hidden = name.starts_with('.').then(|| disk.matches(path));
                Vec::from_iter(resolved.into_iter().chain(hidden.into_iter().flatten()))
            }
            _ => disk.expand(path),
        };
        paths.retain(|other| other != path);
        paths
    }

    fn skill(&self, path: &str, line: impl Fn() -> &'a str) -> Option<Verdict> {
        let may_write = matches!(self.file.action, Action::Write | Action::Mention);
        if !may_write || !skills::applies_to(path) || self.facts.rules.exempts(path) {
            return None;
        }
        if self.file.action == Action::Mention {
            // An unknown program that is given a skill folder which does not exist yet may be about
            // to download it.
            let is_new = skills::is_skill_folder(path) && self.facts.disk?.is_missing(path);
            return is_new.then(|| skills::ask_about_folder(path));
        }
        let written = Written {
            text: (self.file.text.as_deref())
                .map_or_else(|| Text::FromCommand(line()), Text::Known),
            may_be_folder: self.file.recursive,
        };
        let verdict = skills::judge(path, written, self.facts.disk)?;
        let is_plain =
            path == self.file.path && skill_copy::is_plain(&self.facts, self.analysis, self.file);
        (!is_plain).then_some(verdict)
    }

    fn check_path(&self, access: Access, path: &str) -> Option<Verdict> {
        let rules = self.facts.rules;
        if access == Access::Read
            && let Some(search) = self.search(path)
        {
            let (class, reason) = search::deny_reason(&self.facts, &search)?;
            let level = self.of_reading(class, path);
            return rules.levels.verdict(class.rule(), level, reason);
        }
        if let Some(folder) = self.unpack_target(path) {
            let reason = format!("{} {}", shorten(folder), Class::HookSettings.why(access));
            let level = self.facts.of_writing(Class::HookSettings, folder, false);
            return (rules.levels).verdict(Class::HookSettings.rule(), level, reason);
        }
        let mut paths = vec![path.replace(UNKNOWN, "x")];
        if path.contains(WILDCARDS) {
            let targets = likely_targets(rules, path).into_iter();
            paths.extend(targets.filter(|it| !self.moves_no_such_file(it)));
        }
        strictest(paths.iter().filter_map(|candidate| {
            let itself = (self.forbids(access, candidate)).map(|class| (candidate.clone(), class));
            let child = || {
                self.protected_child(candidate)
                    .filter(|_| access == Access::Write)
            };
            let is_strict = |(_, class): &(String, Class)| !rules.levels.is_softened(class.rule());
            let (shown, class) = match itself {
                Some(found) if is_strict(&found) => found,
                Some(softened) => child().filter(is_strict).unwrap_or(softened),
                None => child()?,
            };
            let level = self.level(class, path, shown == *candidate);
            let may_be_script =
                (class, level) == (Class::HookSettings, Level::Deny) && shown == path;
            let softer = may_be_script.then(|| agent_settings::of_script(&self.facts, path));
            let (rule, level, why) = (softer.flatten())
                .unwrap_or_else(|| (class.rule(), level, class.why(access).into()));
            (rules.levels).verdict(rule, level, format!("{} {why}", shorten(&shown)))
        }))
    }

    /// Whether the line only empties one folder, as `mv app/* app/.* .` does, and the disk shows nothing
    /// there with the name of `target`. Any other command could fill that folder first.
    fn moves_no_such_file(&self, target: &str) -> bool {
        let Analysis { runs, files, .. } = self.analysis;
        if runs.len().max(files.len()) > MAX_STEPS
            || self.file.action != Action::Move && self.file.source.is_none()
            || !(runs.iter()).all(|run| run.matches("cd|echo|ls|mv|pwd|rmdir|shopt|true"))
        {
            return false;
        }
        let moved = files.iter().filter(|it| it.action == Action::Move);
        let folders =
            BTreeSet::from_iter(moved.map(|it| it.path.rsplit_once('/').unwrap_or_default().0));
        folders.len() == 1
            && folders.iter().all(|folder| {
                self.facts.disk.is_some_and(|disk| disk.shows(folder))
                    && self
                        .facts
                        .is_missing(&format!("{folder}/{}", file_name(target)))
            })
    }

    /// `is_itself` says whether `path` is protected, or only something in it.
    fn level(&self, class: Class, path: &str, is_itself: bool) -> Level {
        let Self { facts, file, .. } = self;
        match file.action {
            _ if !is_itself => Level::Deny,
            Action::Mention if class == Class::HookSettings => facts.of_writing(class, path, false),
            Action::Mention => facts
                .of_showing(class, path)
                .min(facts.of_writing(class, path, false)),
            Action::Read => self.of_reading(class, path),
            _ if class == Class::Env && self.replaces_link() && self.is_link(path) => Level::Off,
            // That switches no hook off, and adds none to an agent's settings.
            Action::Chmod if class == Class::HookSettings && self.is_run_by(MAKING_EXECUTABLE) => {
                Level::Off
            }
            // Ssh itself tells users to run `chmod` on their keys.
            Action::Chmod if class.is_secret() => Level::Off,
            Action::Move if class.is_secret() && !file.flow.copies.is_empty() => {
                facts.of_flow(class, path, &file.flow)
            }
            // A program such as `ssh-keygen` makes a new key. A copy or a redirection would plant one.
            Action::Write
                if class == Class::Credential
                    && file.text.is_none()
                    && is_key_name(path)
                    && facts.is_missing(path) =>
            {
                Level::Off
            }
            Action::Delete
                if class == Class::Env && facts.content(path) == FileContent::Harmless =>
            {
                Level::Off
            }
            Action::Delete if class == Class::HookSettings && facts.is_inactive_settings(path) => {
                Level::Off
            }
            action => facts.of_writing(
                class,
                path,
                action == Action::Write && file.mode == WriteMode::Keep,
            ),
        }
    }

    fn of_reading(&self, class: Class, path: &str) -> Level {
        let lines = FoundLines::of_command(self.analysis, self.file);
        match lines.is_some_and(|it| it.are_harmless(&self.facts, class, path)) {
            true => Level::Off,
            false => self.facts.of_flow(class, path, &self.file.flow),
        }
    }

    /// Whether the command would remove a link at the path, and leave its target alone.
    fn replaces_link(&self) -> bool {
        match self.file.action {
            Action::Delete => self.is_run_by("rm|unlink"),
            Action::Write => self.file.source.is_some() && self.is_run_by("ln"),
            _ => false,
        }
    }

    /// Whether the command that names the file matches `pattern`.
    fn is_run_by(&self, pattern: &str) -> bool {
        run_of(self.analysis, self.file).is_some_and(|run| run.matches(pattern))
    }

    fn is_link(&self, path: &str) -> bool {
        self.facts.disk.is_some_and(|disk| disk.is_link(path))
    }

    fn forbids(&self, access: Access, path: &str) -> Option<Class> {
        let may_write = self.file.action == Action::Mention;
        let as_written = may_write
            .then(|| self.facts.rules.forbids(Access::Write, path))
            .flatten();
        (as_written.filter(|&class| class == Class::HookSettings))
            .or_else(|| self.facts.rules.forbids(access, path))
    }

    /// The folder that `path` unpacks unknown files into, if it holds an agent's hook settings.
    fn unpack_target<'p>(&self, path: &'p str) -> Option<&'p str> {
        let folder = path.strip_suffix(UNKNOWN)?.strip_suffix('/')?;
        let is_filled = self.file.action == Action::Write && self.file.recursive;
        (is_filled && self.facts.rules.forbids(Access::Write, folder)? == Class::HookSettings)
            .then_some(folder)
    }

    /// The equivalent search, if the command reads a whole tree.
    fn search(&self, path: &str) -> Option<Search> {
        let (root, glob) = match path.split_once("/**/") {
            Some((root, glob)) => (root.into(), Some(glob.replace(UNKNOWN, "*"))),
            None if self.file.recursive && !path.contains(WILDCARDS) => (path.into(), None),
            None => return None,
        };
        Some(Search { root, glob })
    }

    /// A protected path that would be deleted or moved along with the folder at `path`.
    fn protected_child(&self, path: &str) -> Option<(String, Class)> {
        if !self.file.recursive || !matches!(self.file.action, Action::Delete | Action::Move) {
            return None;
        }
        let path = normalize_path(path);
        let mut places = self.facts.rules.fixed_paths();
        places.extend(search::reachable_secret(
            self.facts.rules,
            &path,
            "*",
            |_| true,
        ));
        places.retain(|place| below(place, &path).is_some());
        let found = (places.into_iter())
            .filter_map(|place| Some((place.clone(), self.forbids(Access::Write, &place)?)));
        // The first one whose rule the settings have not softened, if there is such a one.
        found.min_by_key(|(_, class)| self.facts.rules.levels.is_softened(class.rule()))
    }
}
