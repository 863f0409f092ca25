//! Finds agents' settings files, and adds hookwall's hooks to them or removes them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hookwall_agents::{
    AGENTS, Agent, Edit, Hook, HookSetup, InstalledHooks, NativeHook, Scope, SettingsError,
    SetupProblem,
};
use hookwall_platform::fs::{Access, set_access};
use similar::TextDiff;

use crate::paths::{Paths, absolute, on_path, user_home, working_folder};
use crate::receipt::Receipt;
use crate::terminal::{diff_style, one_line};
use crate::text_file::{self, Change};
use crate::value_parsers;

/// The arguments that `init` and `uninstall` share.
#[derive(clap::Args)]
pub(crate) struct Selection {
    /// The agents whose settings to change [default: all that are found]
    #[arg(value_name = "AGENT", value_parser = value_parsers::agent())]
    agents: Vec<&'static dyn Agent>,
    /// Change the settings of the project in this folder, not the user's
    #[arg(long)]
    project: bool,
    /// Change the managed settings, which hold for every user of this machine
    #[arg(long, conflicts_with = "project")]
    system: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

impl Selection {
    /// The files of the agents that were named, or else those that `is_found` picks.
    pub(crate) fn files<'a>(
        &self,
        folders: &'a Folders,
        is_found: impl Fn(&SettingsFile) -> bool,
    ) -> Result<Vec<SettingsFile<'a>>> {
        let scope = self.scope(folders);
        for agent in &self.agents {
            ensure!(
                agent.has_scope(scope),
                "{} has no {1} settings; leave out --{1}",
                agent.name(),
                scope.name()
            );
        }
        let is_named = !self.agents.is_empty();
        let agents = self.agents().iter().filter(|agent| agent.has_scope(scope));
        let files = agents.map(|&agent| folders.file(agent, scope));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        files.retain(|file| is_named || is_found(file));
        Ok(files)
    }

    /// The agents that were named, or else all.
    pub(crate) fn agents(&self) -> &[&'static dyn Agent] {
        if self.agents.is_empty() {
            AGENTS
        } else {
            &self.agents
        }
    }

    pub(crate) fn scope<'a>(&self, folders: &'a Folders) -> Scope<'a> {
        match (self.system, self.project) {
            (true, _) => Scope::System,
            (_, true) => Scope::Project(&folders.project),
            _ => Scope::User(&folders.home),
        }
    }
}

/// The home and project folders in which agents' settings are looked for.
pub(crate) struct Folders {
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
}

impl Folders {
    pub(crate) fn here() -> Result<Self> {
        let (home, project) = (absolute(&user_home()?)?, working_folder()?);
        Ok(Self { home, project })
    }

    /// The nearest folder, within the repository and below the home folder, that has settings of an
    /// agent. Without one, it is the working folder.
    pub(crate) fn nearest_project(&self) -> Result<PathBuf> {
        let home = self.home.canonicalize().ok();
        for folder in self
            .project
            .ancestors()
            .take_while(|it| it.canonicalize().ok() != home)
        {
            if self
                .files(AGENTS, Scope::Project(folder))?
                .iter()
                .any(|file| file.path.is_file())
            {
                return Ok(folder.into());
            }
            if folder.join(".git").exists() {
                break;
            }
        }
        Ok(self.project.clone())
    }

    /// Whether `agent` has been used, or at least installed.
    pub(crate) fn has(&self, agent: &dyn Agent) -> bool {
        let mut programs = agent.profile().programs.iter();
        agent.folder(&self.home).is_dir() || programs.any(|name| on_path(name).is_some())
    }

    /// Each file of `agent` that has hookwall's hooks.
    pub(crate) fn files_with_our_hooks(
        &self,
        agent: &'static dyn Agent,
    ) -> Result<Vec<SettingsFile<'_>>> {
        let scopes = [
            Scope::User(&self.home),
            Scope::Project(&self.project),
            Scope::System,
        ];
        let mut files = Vec::<SettingsFile>::new();
        for scope in scopes {
            for file in self.files(&[agent], scope)? {
                // In the home folder, a project's file may be the user's.
                if file.has_our_hooks() && files.iter().all(|it| it.path != file.path) {
                    files.push(file);
                }
            }
        }
        Ok(files)
    }

    /// Each file that `agents` have in `scope`, a project's local one before its shared one.
    pub(crate) fn files<'a>(
        &'a self,
        agents: &[&'static dyn Agent],
        scope: Scope<'a>,
    ) -> Result<Vec<SettingsFile<'a>>> {
        let mut files = Vec::new();
        for &agent in agents.iter().filter(|agent| agent.has_scope(scope)) {
            let own = self.file(agent, scope)?;
            let shared = match scope {
                Scope::Project(project) if project != self.home => {
                    agent.shared_settings_file(project)
                }
                _ => None,
            };
            let shared = shared.map(|path| SettingsFile {
                path,
                is_portable: true,
                ..own.clone()
            });
            files.extend([own].into_iter().chain(shared));
        }
        Ok(files)
    }

    fn file<'a>(&'a self, agent: &'static dyn Agent, scope: Scope<'a>) -> Result<SettingsFile<'a>> {
        let path = absolute(&agent.settings_file(scope))?;
        let companions = agent.companions(scope).into_iter().map(|(path, edit)| {
            let path = absolute(&path)?;
            Ok(FileEdit { path, edit })
        });
        let mut file = SettingsFile {
            folders: self,
            agent,
            scope,
            path,
            is_portable: false,
            companions: companions.collect::<Result<_>>()?,
        };
        if let Scope::Project(_) = scope {
            let hooks = agent.format().hooks(&file.text()).unwrap_or_default();
            file.is_portable = hooks.iter().any(Hook::is_portable);
        }
        Ok(file)
    }
}

/// One file that holds an agent's hooks.
#[derive(Clone)]
pub(crate) struct SettingsFile<'a> {
    pub(crate) folders: &'a Folders,
    pub(crate) agent: &'static dyn Agent,
    pub(crate) scope: Scope<'a>,
    pub(crate) path: PathBuf,
    /// Whether a team shares it, so that hookwall's hooks there name nothing of this machine.
    pub(crate) is_portable: bool,
    /// Other files that must be edited for the agent to load this one.
    companions: Vec<FileEdit>,
}

/// What `init` or `uninstall` did to each file, the one with the hooks first.
pub(crate) type Changes = Vec<(PathBuf, Change)>;

impl SettingsFile<'_> {
    /// The command that puts hookwall's hooks into it, or takes them out.
    pub(crate) fn command(&self, verb: &str) -> String {
        let command = format!("hookwall {verb} {}", self.agent.name());
        match self.scope {
            _ if self.is_portable && verb == "init" => "hookwall adopt --project".into(),
            Scope::User(_) => command,
            scope => format!("{command} --{}", scope.name()),
        }
    }

    /// The last part of its path.
    pub(crate) fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    /// Its text, which is empty if it cannot be read.
    pub(crate) fn text(&self) -> String {
        self.main_edit().text()
    }

    /// Whether it has hookwall's hooks, is broken but mentions hookwall, or has a companion that
    /// still has hookwall's edit.
    pub(crate) fn has_our_hooks(&self) -> bool {
        let text = self.text();
        let has_hooks = match self.agent.format().hooks(&text) {
            Ok(hooks) => !hooks.is_empty(),
            Err(_) => text.contains("hookwall"),
        };
        has_hooks || self.companions.iter().any(FileEdit::is_installed)
    }

    /// The companions that `init` would change, each with the reason if it could not.
    pub(crate) fn stale_companions(
        &self,
        setup: &HookSetup,
    ) -> Vec<(&Path, Option<SettingsError>)> {
        let stale = self.companions.iter().filter_map(|file_edit| {
            let text = file_edit.text();
            let wanted = file_edit.edit.install(&text, setup);
            let is_current = wanted.as_ref().is_ok_and(|wanted| *wanted == text);
            (!is_current).then_some((file_edit.path.as_path(), wanted.err()))
        });
        stale.collect()
    }

    pub(crate) fn setup_problems(&self, hooks: &[Hook]) -> Vec<SetupProblem> {
        self.agent.setup_problems(&InstalledHooks {
            home: &self.folders.home,
            project: &self.folders.project,
            scope: self.scope,
            file: &self.path,
            hooks,
        })
    }

    pub(crate) fn install(
        &self,
        paths: &Paths,
        setup: &HookSetup,
        dry_run: bool,
    ) -> Result<Changes> {
        // Do a dry run first, so that a companion that cannot be parsed leaves nothing half
        // installed.
        for file_edit in &self.companions {
            file_edit.install(paths, setup, true)?;
        }
        let mut changes = Changes::new();
        for file_edit in self.file_edits() {
            let new = Vec::from_iter(file_edit.path.ancestors().take_while(|it| !it.exists()));
            let change = file_edit.install(paths, setup, dry_run)?;
            // Every user's agent must be able to read it, whatever root's umask is.
            if matches!(self.scope, Scope::System) && !dry_run {
                for path in new {
                    set_access(path, Access::Readable)?;
                }
            }
            changes.push((file_edit.path, change));
        }
        Ok(changes)
    }

    /// Adds hookwall's hooks if there is a `setup`, and takes the `moved` ones out, in one write.
    /// The `earlier` ones are out already.
    pub(crate) fn adopt(
        &self,
        paths: &Paths,
        setup: Option<&HookSetup>,
        (earlier, moved): (&[NativeHook], &[NativeHook]),
        dry_run: bool,
    ) -> Result<Changes> {
        let (format, receipt) = (self.agent.format(), Receipt::of(paths, &self.path)?);
        let change = text_file::change(&self.path, text_file::read, dry_run, |before| {
            let text = before.unwrap_or_default();
            let wired = setup.map_or(Ok(text.into()), |setup| format.install(text, setup))?;
            let after = format.take_out(&wired, moved)?;
            if !dry_run && after != text {
                let original = before.map(|text| self.undone(text, earlier)).transpose()?;
                let original = original.and_then(|it| {
                    if it.as_deref() == before {
                        it
                    } else {
                        receipt.restore(it)
                    }
                });
                receipt.save(original.as_deref(), self.undone(&after, moved)?.as_deref());
            }
            Ok(Some(after))
        })?;
        Ok(vec![(self.path.clone(), change)])
    }

    /// `text` with the `adopted` hooks, and without hookwall's.
    fn undone(&self, text: &str, adopted: &[NativeHook]) -> Result<Option<String>, SettingsError> {
        let format = self.agent.format();
        match adopted {
            [] => format.uninstall(text),
            _ => format.uninstall(&format.put_back(text, adopted)?),
        }
    }

    /// Edits the files in reverse order, so that no companion refers to a file that is already
    /// gone. The `adopted` hooks come back in the same write in which hookwall's go.
    pub(crate) fn uninstall(
        &self,
        paths: &Paths,
        adopted: &[NativeHook],
        dry_run: bool,
    ) -> Result<Changes> {
        let mut changes = Changes::new();
        for file_edit in self.file_edits().rev() {
            let change =
                file_edit.uninstall(paths, dry_run, |text| match file_edit.path == self.path {
                    true => self.undone(text, adopted),
                    false => file_edit.edit.uninstall(text),
                })?;
            changes.insert(0, (file_edit.path, change));
        }
        Ok(changes)
    }

    fn main_edit(&self) -> FileEdit {
        FileEdit {
            path: self.path.clone(),
            edit: self.agent.format(),
        }
    }

    fn file_edits(&self) -> impl DoubleEndedIterator<Item = FileEdit> {
        std::iter::once(self.main_edit()).chain(self.companions.clone())
    }
}

/// One file, and the edit that hookwall makes to it.
#[derive(Clone)]
struct FileEdit {
    path: PathBuf,
    edit: &'static dyn Edit,
}

impl FileEdit {
    fn text(&self) -> String {
        let text = text_file::read(&self.path);
        text.ok().flatten().unwrap_or_default()
    }

    fn is_installed(&self) -> bool {
        let text = self.text();
        (self.edit.uninstall(&text)).is_ok_and(|rest| rest.as_ref() != Some(&text))
    }

    fn install(&self, paths: &Paths, setup: &HookSetup, dry_run: bool) -> Result<Change> {
        let (edit, receipt) = (self.edit, Receipt::of(paths, &self.path)?);
        text_file::change(&self.path, text_file::read, dry_run, |before| {
            let text = before.unwrap_or_default();
            let after = edit.install(text, setup)?;
            if !dry_run && edit.uninstall(text)?.as_deref() == Some(text) {
                receipt.save(before, edit.uninstall(&after)?.as_deref());
            }
            Ok(Some(after))
        })
    }

    fn uninstall(
        &self,
        paths: &Paths,
        dry_run: bool,
        undo: impl Fn(&str) -> Result<Option<String>, SettingsError>,
    ) -> Result<Change> {
        let receipt = Receipt::of(paths, &self.path)?;
        let change = text_file::change(&self.path, text_file::read, dry_run, |before| {
            let Some(before) = before else {
                // The adopted hooks are about to lose their tables, so they need a file.
                return Ok(undo("").ok().flatten().filter(|it| !it.is_empty()));
            };
            let after = undo(before)?;
            Ok(match after.as_deref() == Some(before) {
                true => after,
                // Empty the file instead of deleting the link, which would leave the hooks in its
                // target.
                false if self.path.is_symlink() => receipt
                    .restore(after.clone())
                    .or(after)
                    .or(Some(String::new())),
                false => receipt.restore(after),
            })
        })?;
        if !dry_run && (change.is_any() || change.before.is_none()) {
            receipt.remove();
        }
        Ok(change)
    }
}

/// Calls `act` for each of `files`. A failure is reported, and does not stop the others.
pub(crate) fn for_each(
    files: &[SettingsFile],
    mut act: impl FnMut(&SettingsFile) -> Result<()>,
) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for file in files {
        if let Err(error) = act(file).with_context(|| file.agent.name()) {
            log::error!("{error:#}");
            code = ExitCode::FAILURE;
        }
    }
    code
}

/// Prints the changes of a dry run as diffs.
pub(crate) fn show(out: &mut impl Write, changes: &Changes) -> io::Result<()> {
    for (path, change) in changes {
        let verb = match (&change.before, &change.after) {
            _ if !change.is_any() => "not change",
            (None, _) => "create",
            (_, None) => "delete",
            _ => "change",
        };
        writeln!(out, "Would {verb} {}", one_line(path.display()))?;
        let [before, after] =
            [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
        // Show no context lines, which could hold the user's tokens.
        let diff = TextDiff::from_lines(before, after)
            .unified_diff()
            .context_radius(0)
            .missing_newline_hint(false)
            .to_string();
        for line in diff.lines() {
            let style = diff_style(line);
            let line = one_line(line.replace('\t', "  "));
            writeln!(out, "{style}{line}{style:#}")?;
        }
    }
    Ok(())
}
