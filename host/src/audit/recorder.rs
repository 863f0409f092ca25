//! Makes the recording of one event.

use std::io;
use std::sync::Arc;

use hookwall_core::Event;
use hookwall_core::text::clean;
use hookwall_kernel::{ChainSpec, Judgement, PluginSpec, SymlinkResolver};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::recording::{
    Aliases, RecordedHostCall, RecordedPlugin, RecordedTranscript, Recording, VERSION,
};
use crate::load::{LazyPlugin, Loaded};
use crate::world::known_secrets::is_secret;

/// Stands in for the event's symlink resolver, since a replay needs its answers too.
pub(crate) struct Recorder {
    event: Arc<Event>,
    symlinks: Arc<dyn SymlinkResolver>,
    aliases: Mutex<Aliases>,
}

impl SymlinkResolver for Recorder {
    fn aliases(&self, path: &str) -> io::Result<Vec<String>> {
        let mut aliases = self.aliases.lock();
        // A recording has one answer for each path, so a later lookup must give the same.
        if let Some(Some(known)) = aliases.get(path) {
            return Ok(known.clone());
        }
        let found = self.symlinks.aliases(path);
        aliases.insert(path.into(), found.as_ref().ok().cloned());
        found
    }
}

impl Recorder {
    pub(crate) fn new(event: Arc<Event>, symlinks: Arc<dyn SymlinkResolver>) -> Self {
        Self {
            event,
            symlinks,
            aliases: Mutex::default(),
        }
    }

    /// Puts the recording into the decision. `plugins` has one entry for each of `chain`'s.
    pub(crate) fn attach(
        &self,
        chain: &ChainSpec,
        plugins: &[Arc<LazyPlugin>],
        Judgement { decision, history }: &mut Judgement,
    ) {
        // Do not record a timeout or an overload. Where the chain stopped then depended on the
        // machine's load, so a replay could not repeat it.
        let Some(history) = history.as_ref().filter(|_| decision.fault.is_none()) else {
            return;
        };
        let (indices, matched): (Vec<_>, Vec<_>) = (chain.plugins.iter().zip(plugins).enumerate())
            .filter(|(_, (spec, _))| spec.selector.matches(&self.event))
            .map(|(index, (spec, lazy))| (index, record_plugin(spec, lazy, &self.event)))
            .unzip();
        let transcripts = history.iter().map(|call| {
            let host_calls = call.result.transcript.host_calls.iter();
            RecordedTranscript {
                plugin: indices.partition_point(|&other| other < call.index),
                host_calls: host_calls.filter_map(RecordedHostCall::new).collect(),
                seed: call.result.transcript.seed,
            }
        });
        let recording = Recording {
            version: VERSION,
            hookwall: env!("CARGO_PKG_VERSION").into(),
            event: self.event.as_ref().into(),
            links: self.aliases.lock().clone(),
            payload_mib: Some(chain.payload_mib),
            plugins: matched,
            transcripts: transcripts.collect(),
            outcome: (&*decision).into(),
        };
        decision.recording = serde_json::to_value(recording).ok().map(Arc::new);
    }
}

fn record_plugin(spec: &PluginSpec, lazy: &LazyPlugin, event: &Event) -> RecordedPlugin {
    let (plugin, loaded, limits) = (&lazy.plugin, lazy.loaded(), &spec.limits);
    let manifest = loaded.and_then(|loaded| loaded.manifest.as_ref());
    RecordedPlugin {
        name: spec.name.clone(),
        manifest_name: manifest.map(|manifest| clean(&manifest.name)),
        source: plugin.source.to_string(),
        sha256: (loaded.map(|loaded| loaded.sha256.clone())).or(plugin.sha256.map(hex::encode)),
        mode: spec.mode,
        on_failure: spec.on_failure.at(event.kind).as_str().into(),
        grants: spec.grants.iter().map(ToString::to_string).collect(),
        fuel: limits.fuel,
        fuel_per_byte: limits.fuel_per_byte,
        memory_mib: limits.memory_mib,
        deadline_ms: (limits.deadline).and_then(|time| time.as_millis().try_into().ok()),
        settings: match loaded.and_then(Loaded::script) {
            Some(script) => without_secrets(script.runtime_settings(plugin, event)),
            None => plugin.settings.clone(),
        },
        runtime: (loaded.and_then(Loaded::runtime))
            .map(|(source, sha256)| (source.to_string(), sha256.into())),
    }
}

/// A script may inherit a token, which must not get into a file.
fn without_secrets(mut settings: Map<String, Value>) -> Map<String, Value> {
    let variables = settings.get_mut("env").and_then(Value::as_object_mut);
    for (name, value) in variables.into_iter().flatten() {
        if value.as_str().is_some_and(|text| is_secret(name, text)) {
            *value = "[REDACTED]".into();
        }
    }
    settings
}
