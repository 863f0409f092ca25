//! `hookwall uninstall`: undoes `init`. It reads no configuration, so a broken one cannot stop it.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use hookwall_agents::Scope;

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
        let (change, path) = (
            file.uninstall(places, target.dry_run)?,
            whole(file.path.display()),
        );
        match (target.dry_run, change.is_any()) {
            (true, _) => settings_file::show(&mut out, &file.path, &change)?,
            (_, true) => writeln!(out, "Removed hookwall's hooks from {path}.")?,
            (_, false) => writeln!(out, "hookwall has no hooks in {path}.{hint}")?,
        }
        if let Some(note) = file
            .agent
            .after_uninstall(change.before.as_deref().unwrap_or_default())
        {
            field(&mut out, "to do", note)?;
        }
        Ok(())
    }))
}
