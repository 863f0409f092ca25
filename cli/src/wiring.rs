//! How agents are to call this program, given the configuration.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use hookwall_agents::{AGENTS, Scope, Wiring};
use hookwall_host::{Config, EventKind, OnFailure};

use crate::places::{Places, absolute, program, user_home, working_folder};
use crate::terminal::{field, whole};
use crate::text_file;

pub(crate) fn wiring(places: &Places, config: &Config, settings_file: &Path) -> Result<Wiring> {
    let mut options = vec!["--home".into(), text(&places.home()?)?];
    if let Some(file) = places.config_file()? {
        options.extend(["--config".into(), text(&file)?]);
    }
    let blocking = EventKind::ALL
        .iter()
        .filter(|&&kind| config.on_fault(kind) != OnFailure::Pass);
    Ok(Wiring {
        program: text(&program()?)?,
        user_home: text(&absolute(&user_home()?)?)?,
        options,
        settings_file: text(settings_file)?,
        deadline: config.event_deadline,
        blocking: blocking.copied().collect(),
    })
}

/// Has agents wait for as long as an event may now take.
///
/// Only hooks that are just as `init` would have written them `before` are changed.
pub(crate) fn follow(
    out: &mut impl Write,
    places: &Places,
    before: &Config,
    after: &Config,
) -> Result<()> {
    if before.event_deadline == after.event_deadline {
        return Ok(());
    }
    let (home, project) = (user_home()?, working_folder()?);
    for agent in AGENTS {
        for (scope, flag) in [
            (Scope::User(&home), ""),
            (Scope::Project(&project), " --project"),
        ] {
            let file = absolute(&agent.settings_file(scope))?;
            let Ok(settings) = std::fs::read_to_string(&file) else {
                continue;
            };
            let old = wiring(places, before, &file)?;
            if agent
                .install(&settings, &old)
                .is_ok_and(|same| same == settings)
            {
                let new = wiring(places, after, &file)?;
                text_file::edit(&file, |settings| Ok(agent.install(settings, &new)?))?;
                field(
                    out,
                    "updated",
                    format_args!(
                        "the timeouts in {}; restart any session that is open",
                        whole(file.display())
                    ),
                )?;
            } else if agent
                .uninstall(&settings)
                .is_ok_and(|without| without != settings)
            {
                let name = agent.name();
                field(
                    out,
                    "next",
                    format_args!("`hookwall init {name}{flag}` has {name} wait as long"),
                )?;
            }
        }
    }
    Ok(())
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
