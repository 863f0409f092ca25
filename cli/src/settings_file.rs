//! Which agents' settings are meant, and how hookwall's hooks get in and out of them.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use hookwall_agents::{AGENTS, Agent, Hook, Obstacle, Scope, Survey, Wiring};
use similar::TextDiff;

use crate::places::{Places, absolute, on_path, user_home, working_folder};
use crate::receipt::Receipt;
use crate::terminal::{BAD, DIM, GOOD, whole};
use crate::text_file::{self, Change};

/// The arguments that `init` and `uninstall` share.
#[derive(clap::Args)]
pub(crate) struct Target {
    /// The agents whose settings to change [default: all that are found]
    #[arg(value_name = "AGENT", value_parser = crate::commands::agent())]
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

impl Target {
    /// The files of the agents that were named, or else those that `is_found` picks.
    pub(crate) fn files<'a>(
        &self,
        site: &'a Site,
        is_found: impl Fn(&SettingsFile) -> bool,
    ) -> Result<Vec<SettingsFile<'a>>> {
        let agents = if self.agents.is_empty() {
            AGENTS
        } else {
            &self.agents
        };
        let files = agents
            .iter()
            .map(|&agent| site.file(agent, self.scope(site)));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        files.retain(|file| !self.agents.is_empty() || is_found(file));
        Ok(files)
    }

    pub(crate) fn scope<'a>(&self, site: &'a Site) -> Scope<'a> {
        match (self.system, self.project) {
            (true, _) => Scope::System,
            (_, true) => Scope::Project(&site.project),
            _ => Scope::User(&site.home),
        }
    }
}

/// The user and the folder for which agents' settings are looked at.
pub(crate) struct Site {
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
}

impl Site {
    pub(crate) fn here() -> Result<Self> {
        let (home, project) = (absolute(&user_home()?)?, working_folder()?);
        Ok(Self { home, project })
    }

    /// Whether `agent` has been used, or at least installed.
    pub(crate) fn has(&self, agent: &dyn Agent) -> bool {
        let mut programs = agent.profile().programs.iter();
        agent.folder(&self.home).is_dir() || programs.any(|name| on_path(name).is_some())
    }

    /// Each file that can hold hooks of `agent`.
    pub(crate) fn files(&self, agent: &'static dyn Agent) -> Result<Vec<SettingsFile<'_>>> {
        let scopes = [
            Scope::User(&self.home),
            Scope::Project(&self.project),
            Scope::System,
        ];
        let files = scopes.into_iter().map(|scope| self.file(agent, scope));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        // In the home folder, a project's file may be the user's.
        files.dedup_by(|later, earlier| later.path == earlier.path);
        Ok(files)
    }

    fn file<'a>(&'a self, agent: &'static dyn Agent, scope: Scope<'a>) -> Result<SettingsFile<'a>> {
        let path = absolute(&agent.settings_file(scope))?;
        Ok(SettingsFile {
            site: self,
            agent,
            scope,
            path,
        })
    }
}

/// One file that holds an agent's hooks.
pub(crate) struct SettingsFile<'a> {
    pub(crate) site: &'a Site,
    pub(crate) agent: &'static dyn Agent,
    pub(crate) scope: Scope<'a>,
    pub(crate) path: PathBuf,
}

impl SettingsFile<'_> {
    /// The command that puts hookwall's hooks into it, or takes them out.
    pub(crate) fn command(&self, verb: &str) -> String {
        let command = format!("hookwall {verb} {}", self.agent.name());
        match self.scope {
            Scope::User(_) => command,
            scope => format!("{command} --{}", scope.name()),
        }
    }

    /// Its text, which is empty if it cannot be read.
    pub(crate) fn text(&self) -> String {
        text_file::read(&self.path)
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    /// Whether it has hookwall's hooks, or is broken and may have.
    pub(crate) fn is_wired(&self) -> bool {
        let text = self.text();
        match self.agent.format().hooks(&text) {
            Ok(hooks) => !hooks.is_empty(),
            Err(_) => text.contains("hookwall"),
        }
    }

    pub(crate) fn obstacles(&self, hooks: &[Hook]) -> Vec<Obstacle> {
        self.agent.obstacles(&Survey {
            home: &self.site.home,
            project: &self.site.project,
            scope: self.scope,
            hooks,
        })
    }

    pub(crate) fn install(
        &self,
        places: &Places,
        wiring: &Wiring,
        dry_run: bool,
    ) -> Result<Change> {
        let (format, receipt) = (self.agent.format(), Receipt::of(places, &self.path)?);
        let change = text_file::change(&self.path, dry_run, |before| {
            let text = before.unwrap_or_default();
            let after = format.install(text, wiring)?;
            if !dry_run && format.uninstall(text)?.as_deref() == Some(text) {
                receipt.keep(before, format.uninstall(&after)?.as_deref());
            }
            Ok(Some(after))
        })?;
        // Every user's agent must be able to read it.
        if let (Scope::System, None, false) = (self.scope, &change.before, dry_run) {
            fs::set_permissions(&self.path, Permissions::from_mode(0o644))?;
        }
        Ok(change)
    }

    pub(crate) fn uninstall(&self, places: &Places, dry_run: bool) -> Result<Change> {
        let receipt = Receipt::of(places, &self.path)?;
        let change = text_file::change(&self.path, dry_run, |before| {
            let Some(before) = before else {
                return Ok(None);
            };
            let after = self.agent.format().uninstall(before)?;
            Ok(match after.as_deref() == Some(before) {
                true => after,
                // Deleting a link would leave the hooks in what it leads to.
                false if self.path.is_symlink() => receipt
                    .restore(after.clone())
                    .or(after)
                    .or(Some(String::new())),
                false => receipt.restore(after),
            })
        })?;
        if !dry_run && change.is_any() {
            receipt.close();
        }
        Ok(change)
    }
}

/// Does `act` for each of `files`. One that fails is reported, and keeps none of the others from it.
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

/// What a dry run would do to the file at `path`.
pub(crate) fn show(out: &mut impl Write, path: &Path, change: &Change) -> io::Result<()> {
    let verb = match (&change.before, &change.after) {
        _ if !change.is_any() => "not change",
        (None, _) => "create",
        (_, None) => "delete",
        _ => "change",
    };
    writeln!(out, "Would {verb} {}", whole(path.display()))?;
    let [before, after] =
        [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
    // Without context, which could hold the user's tokens.
    let diff = TextDiff::from_lines(before, after)
        .unified_diff()
        .context_radius(0)
        .missing_newline_hint(false)
        .to_string();
    for line in diff.lines() {
        let style = match line.as_bytes().first() {
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            _ => DIM,
        };
        writeln!(out, "{style}{}{style:#}", whole(line.replace('\t', "  ")))?;
    }
    Ok(())
}
