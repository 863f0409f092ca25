//! Trying a plugin out, apart from the configuration.

use std::path::Path;

use anyhow::{Context, Result};
use hookwall_host::internal::missing_programs;
use hookwall_host::{
    Config, Event, EventKind, FailureKind, Host, Layer, LoadError, Loaded, Plugin, Source,
};

use crate::describe::{join, load_error};
use crate::paths::Paths;
use crate::progress;
use crate::terminal::inline;

/// Named after its file, and with state that no configured plugin has.
pub(crate) fn plugin(file: &Path) -> Plugin {
    let name = inline(file.file_stem().unwrap_or_default().display(), 64);
    let mut plugin = Plugin::new(name, Source::File(file.into()));
    plugin.layer = Layer::Trial;
    plugin
}

/// `plugin` alone, with the default limits, whatever this machine's configuration says.
pub(crate) fn config(plugin: Plugin) -> Config {
    let mut config = Config::default();
    config.plugins = vec![plugin];
    config
}

/// A host of `plugin` alone, with the limits and the `[signing]` of `config`.
pub(crate) fn host_under(paths: &Paths, mut config: Config, plugin: Plugin) -> Result<Host> {
    config.plugins = vec![plugin];
    paths.host(config)
}

pub(crate) fn load(host: &Host) -> Result<&Loaded> {
    status(host)?.map_err(load_error)
}

/// The same, for a component in memory that people know by this `name`.
pub(crate) fn load_as<'a>(host: &'a Host, name: &str) -> Result<&'a Loaded> {
    status(host)?.map_err(|error| load_error(&error.about(name)))
}

pub(crate) fn status(host: &Host) -> Result<Result<&Loaded, &LoadError>> {
    let status = progress::load(host).find_map(|(_, status)| status);
    status.context("there is no plugin")
}

/// The programs that a native guard lacks, or what a bundled guard objects to in its settings.
///
/// Only such a guard can check their values. It gets an event without a tool call, on which none of
/// them acts.
pub(crate) fn problem(paths: &Paths, plugin: &Plugin) -> Result<Option<String>> {
    let missing = missing_programs(plugin);
    if plugin.enabled && !missing.is_empty() {
        return Ok(Some(format!(
            "it needs what is not installed: {}",
            join(missing)
        )));
    }
    Ok(failure(paths, plugin)?.map(|(_, why)| why))
}

/// The same with its kind. Only an `error` is the fault of the settings.
pub(crate) fn failure(paths: &Paths, plugin: &Plugin) -> Result<Option<(FailureKind, String)>> {
    if !plugin.enabled || plugin.settings.is_empty() || !matches!(plugin.source, Source::Builtin(_))
    {
        return Ok(None);
    }
    let mut probe = plugin.clone();
    probe.events = vec![EventKind::SessionEnd];
    let host = host_under(paths, paths.upper_layers()?, probe)?;
    progress::load(&host).for_each(drop);

    // The caller reports a failure.
    let level = log::max_level();
    log::set_max_level(log::LevelFilter::Off);
    let mut decision = host.decide(&Event::new(EventKind::SessionEnd));
    log::set_max_level(level);
    let report = decision.plugins.pop();
    Ok(report.and_then(|mut report| match report.result.err()? {
        failure if failure.kind == FailureKind::Error => Some((failure.kind, report.log.pop()?)),
        failure => Some((failure.kind, failure.reason)),
    }))
}
