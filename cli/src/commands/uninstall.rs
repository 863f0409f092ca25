//! `hookwall uninstall`: undoes `init`. It reads no configuration, so a broken one cannot stop it.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use hookwall_agents::Scope;

use crate::describe::join;
use crate::places::Places;
use crate::settings_file::{self, Site, Target};
use crate::terminal::{field, whole};

const ELSEWHERE: &str = " For a project's, add --project.";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: Target,
}

pub(crate) fn run(Args { target }: &Args, places: &Places) -> Result<ExitCode> {
    let (site, mut out) = (Site::here()?, anstream::stdout());
    let files = target.files(&site, |file| file.is_wired())?;
    let hint = if matches!(target.scope(&site), Scope::User(_)) {
        ELSEWHERE
    } else {
        ""
    };
    if files.is_empty() {
        writeln!(out, "No agent's settings have hookwall's hooks.{hint}")?;
    }
    Ok(settings_file::for_each(&files, |file| {
        let changes = file.uninstall(places, target.dry_run)?;
        let changed = Vec::from_iter(changes.iter().filter(|(_, change)| change.is_any()));
        if target.dry_run {
            settings_file::show(&mut out, &changes)?;
        } else if changed.is_empty() {
            let path = whole(file.path.display());
            writeln!(out, "hookwall has no hooks in {path}.{hint}")?;
        } else {
            let paths = join(changed.iter().map(|(path, _)| whole(path.display())));
            writeln!(out, "Removed hookwall's hooks from {paths}.")?;
        }
        let settings = changes.first().and_then(|(_, own)| own.before.as_deref());
        if let Some(note) = file.agent.after_uninstall(settings.unwrap_or_default()) {
            field(&mut out, "to do", note)?;
        }
        Ok(())
    }))
}
