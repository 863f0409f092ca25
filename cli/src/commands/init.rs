//! `hookwall init`: makes an agent call hookwall.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use hookwall_agents::Wiring;
use hookwall_host::{EventKind, OnFailure};

use crate::places::{Places, absolute, program, user_home};
use crate::settings_file::Target;
use crate::terminal::{GOOD, field};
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
    let program = text(&program()?)?;
    let mut options = vec!["--home".into(), text(&places.home()?)?];
    if let Some(file) = places.config_file()? {
        options.extend(["--config".into(), text(&file)?]);
    }
    let blocking = EventKind::ALL
        .iter()
        .filter(|&&kind| config.on_fault(kind) != OnFailure::Pass);
    let mut wiring = Wiring {
        program,
        user_home: text(&absolute(&user_home()?)?)?,
        options,
        settings_file: String::new(),
        deadline: config.event_deadline,
        blocking: blocking.copied().collect(),
    };

    let mut out = anstream::stdout();
    for agent in &target.agents {
        let file = target.file(*agent)?;
        wiring.settings_file = text(&file)?;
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

fn text(path: &Path) -> Result<String> {
    let text = path.to_str().map(Into::into);
    text.with_context(|| {
        format!(
            "{} is not UTF-8, so no settings file can name it",
            path.display()
        )
    })
}
