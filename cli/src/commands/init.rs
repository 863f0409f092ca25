//! `hookwall init`: makes agents call hookwall.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use hookwall_agents::{AGENTS, Scope};
use hookwall_host::Config;

use crate::describe::{self, join};
use crate::hook_setup::hook_setup;
use crate::paths::Paths;
use crate::selection::{self, Selection};
use crate::settings_file::{Folders, SettingsFile};
use crate::terminal::{CAUTION, GOOD, field, fields};
use crate::{native_hooks, progress};

pub(crate) fn run(selection: &Selection, paths: &Paths) -> Result<ExitCode> {
    // Go on with a broken configuration, because people run `init` to repair things.
    let config = paths.upper_layers()?;
    describe::warn_if_broken(&config);
    let folders = Folders::here()?;
    let files = selection.files(&folders, |file| folders.has(file.agent))?;
    ensure!(
        !files.is_empty(),
        "no agent was found here; name one of {}",
        join(AGENTS.iter().map(|agent| agent.name()))
    );

    let mut out = anstream::stdout();
    let code = selection::for_each(&files, |file| {
        init(&mut out, file, selection.dry_run, paths, &config)
    });
    let mut here = config.clone();
    paths.add_project(&mut here, &folders.project)?;
    for (_, problem, fix) in native_hooks::failing_open(&folders, &here) {
        writeln!(
            out,
            "{CAUTION}Note:{CAUTION:#} {problem}. `{fix}` makes that a deny."
        )?;
    }
    if selection.dry_run {
        return Ok(code);
    }
    // Compile the plugins now, so that the first tool call does not have to.
    for (plugin, loaded) in progress::load(&paths.host(config)?) {
        if let Some(Err(error)) = loaded {
            log::warn!("the plugin `{}` cannot be loaded: {error}", plugin.name);
        }
    }
    writeln!(out, "`hookwall doctor` checks whether the hooks hold.")?;
    Ok(code)
}

fn init(
    out: &mut impl Write,
    file: &SettingsFile,
    dry_run: bool,
    paths: &Paths,
    config: &Config,
) -> Result<()> {
    let (agent, setup) = (file.agent, hook_setup(paths, config, file)?);
    let changes = file.install(paths, &setup, dry_run)?;
    let settings = changes.first().and_then(|(_, own)| own.after.as_deref());
    let setup_problems = file.setup_problems(&agent.format().hooks(settings.unwrap_or_default())?);

    let is_new = changes.iter().any(|(_, change)| change.is_any());
    let (name, verb) = (agent.name(), if is_new { "now" } else { "already" });
    if dry_run {
        selection::show(out, &changes)?;
    } else {
        match setup_problems.is_empty() {
            true => writeln!(
                out,
                "{GOOD}{name} {verb} calls hookwall.{GOOD:#} Restart any session that is open."
            )?,
            false => writeln!(
                out,
                "{CAUTION}{name} has the hooks, but is not guarded until you act.{CAUTION:#}"
            )?,
        }
        let files = changes.iter().map(|(path, _)| path.display());
        fields(out, "settings", files)?;
        field(out, "program", &setup.program)?;
        field(out, "to undo", file.command("uninstall"))?;
    }
    let note = match file.scope {
        Scope::Project(_) if file.is_portable => None,
        Scope::Project(_) => Some("the file names paths of this machine: keep it out of git"),
        Scope::System => Some("every user must be able to run that program, and none to change it"),
        Scope::User(_) => None,
    };
    let untried = "this follows the agent's documentation, and has not been run in it";
    fields(out, "note", note)?;
    fields(out, "note", (!agent.profile().was_run).then_some(untried))?;
    for problem in setup_problems {
        field(out, "to do", &problem.fix)?;
        log::warn!("{}", problem.description);
    }
    Ok(writeln!(out)?)
}
