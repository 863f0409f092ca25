//! `hookwall sync`: makes every plugin ready, after a clone, an edit or an upgrade.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use crate::describe::load_error;
use crate::places::Places;
use crate::progress;
use crate::terminal::{BAD, GOOD, quoted};

pub(crate) fn run(places: &Places) -> Result<ExitCode> {
    let host = places.host(places.config()?)?;
    let mut out = anstream::stdout();
    let mut code = ExitCode::SUCCESS;
    for (plugin, status) in progress::load(&host) {
        let (name, layer) = (&plugin.name, plugin.layer.as_str());
        match status {
            None => {}
            Some(Ok(_)) => writeln!(out, "{GOOD}ready{GOOD:#}   {name} ({layer})")?,
            Some(Err(error)) => {
                writeln!(
                    out,
                    "{BAD}broken{BAD:#}  {name} ({layer}): {}",
                    quoted(load_error(error), 8)
                )?;
                code = ExitCode::FAILURE;
            }
        }
    }
    host.config()
        .notes
        .iter()
        .for_each(|note| log::warn!("{note}"));
    Ok(code)
}
