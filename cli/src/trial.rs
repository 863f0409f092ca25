//! A component that is in no configuration.

use std::path::Path;

use anyhow::{Context, Result};
use hookwall_host::internal::Layer;
use hookwall_host::{Host, Loaded, Plugin, Source};

use crate::describe::load_error;
use crate::places::Places;
use crate::progress;
use crate::terminal::inline;

/// Named after its file, and with state that no configured plugin has.
pub(crate) fn plugin(file: &Path) -> Plugin {
    let name = inline(file.file_stem().unwrap_or_default().display(), 64);
    let mut plugin = Plugin::new(name, Source::File(file.into()));
    plugin.layer = Layer::Trial;
    plugin
}

/// A host of `plugin` alone, with the configuration's limits on loading if it can be read.
pub(crate) fn host(places: &Places, plugin: Plugin) -> Result<Host> {
    let mut config = places.upper_layers()?;
    config.plugins = vec![plugin];
    places.host(config)
}

pub(crate) fn load(host: &Host) -> Result<&Loaded> {
    let status = progress::load(host).find_map(|(_, status)| status);
    status.context("there is no plugin")?.map_err(load_error)
}
