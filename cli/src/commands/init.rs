//! `hookwall init`: makes an agent call hookwall.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use crate::places::Places;
use crate::settings_file::Target;
use crate::terminal::{GOOD, field};
use crate::wiring::wiring;
use crate::{progress, text_file};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    target: Target,
}

pub(crate) fn run(Args { target }: &Args, places: &Places) -> Result<ExitCode> {
    // `init` is how people repair things, so it works without a configuration.
    let config = places.upper_layers()?;
    if let Some(error) = &config.broken {
        log::warn!("{error}\nUntil that is mended, every tool call is denied.");
    }
    let mut out = anstream::stdout();
    for agent in &target.agents {
        let file = target.file(*agent)?;
        let wiring = wiring(places, &config, &file)?;
        let mut obstacle = None;
        let changed = text_file::edit(&file, |settings| {
            obstacle = agent.obstacle(settings);
            Ok(agent.install(settings, &wiring)?)
        })?;

        let (name, verb) = (agent.name(), if changed { "now" } else { "already" });
        let scope = if target.project { " --project" } else { "" };
        writeln!(
            out,
            "{GOOD}{name} {verb} calls hookwall.{GOOD:#} Restart any session that is open."
        )?;
        field(&mut out, "settings", &wiring.settings_file)?;
        field(&mut out, "program", &wiring.program)?;
        field(
            &mut out,
            "to undo",
            format_args!("hookwall uninstall {name}{scope}"),
        )?;
        if target.project {
            field(
                &mut out,
                "note",
                "the file names paths of this machine: keep it out of git",
            )?;
        }
        if let Some(obstacle) = obstacle {
            log::warn!("in {}, {obstacle}", file.display());
        }
    }

    // Compiling now keeps it out of the first tool call.
    for (plugin, loaded) in progress::load(&places.host(config)?) {
        if let Some(Err(error)) = loaded {
            log::warn!("the plugin `{}` cannot be loaded: {error}", plugin.name);
        }
    }
    Ok(ExitCode::SUCCESS)
}
