//! `hookwall uninstall`: undoes `init`. It reads no configuration, so a broken one cannot stop it.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use crate::settings_file::Target;
use crate::terminal::quoted;
use crate::text_file;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: Target,
}

pub(crate) fn run(Args { target }: &Args) -> Result<ExitCode> {
    let mut out = anstream::stdout();
    for agent in &target.agents {
        let file = target.file(*agent)?;
        let changed = text_file::edit(&file, |settings| Ok(agent.uninstall(settings)?))?;
        let file = quoted(file.display(), 0);
        match changed {
            true => writeln!(out, "Removed hookwall's hooks from {file}.")?,
            false if target.project => writeln!(out, "hookwall has no hooks in {file}.")?,
            false => writeln!(
                out,
                "hookwall has no hooks in {file}. For a project's, add --project."
            )?,
        }
    }
    Ok(ExitCode::SUCCESS)
}
