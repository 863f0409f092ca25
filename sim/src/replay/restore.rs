//! Turns what a recording holds back into an event and plugins.

use std::time::Duration;

use hookwall_core::{Event, EventKind, ToolCall};
use hookwall_host::internal::recording::{RecordedEvent, RecordedPlugin, RecordingError};
use hookwall_host::{OnFailure, Plugin, Source};

pub(super) fn event(recorded: RecordedEvent) -> Result<Event, RecordingError> {
    let mut event = Event::new(recorded.kind);
    (event.agent, event.session_id) = (recorded.agent, recorded.session_id);
    (event.cwd, event.project_dir) = (recorded.cwd, recorded.project_dir);
    (event.home_dir, event.time_ms) = (recorded.home_dir, recorded.time_ms);
    (event.prompt, event.continued) = (recorded.prompt, recorded.continued);
    event.payload = recorded.payload.map(Into::into);
    if let Some(recorded) = recorded.tool {
        let input = serde_json::from_str(&recorded.input).map_err(RecordingError::damaged)?;
        let mut call = ToolCall::new(recorded.name, recorded.kind, input);
        (call.output, call.id) = (recorded.output, recorded.id);
        (call.failed, call.exit_code) = (recorded.failed, recorded.exit_code);
        event.tool = Some(call);
    }
    Ok(event)
}

/// The plugin as it was set up for an event of this `kind`.
pub(super) fn plugin(recorded: &RecordedPlugin, kind: EventKind) -> Result<Plugin, RecordingError> {
    // A script's runtime has all that it needs in its settings, so no file of the script is read.
    let (source, sha256) = match &recorded.runtime {
        Some((source, sha256)) => (source, Some(sha256)),
        None => (&recorded.source, recorded.sha256.as_ref()),
    };
    let source = match source.strip_prefix(Source::BUILTIN) {
        Some(name) => Source::Builtin(name.into()),
        None => Source::File(source.into()),
    };
    let mut plugin = Plugin::new(&recorded.name, source);
    let sha256 = sha256.map(hex::FromHex::from_hex);
    plugin.sha256 = sha256.transpose().map_err(RecordingError::damaged)?;
    plugin.events = vec![kind];
    plugin.mode = recorded.mode;
    let policy = (OnFailure::ALL.iter().copied()).find(|it| it.as_str() == recorded.on_failure);
    let unknown = || RecordingError::damaged("its `on-failure` is unknown");
    plugin.on_failure = Some(policy.ok_or_else(unknown)?);
    for grant in &recorded.grants {
        // The result of each check is recorded, so it does not matter where a relative glob starts.
        let as_absolute = |_| grant.replacen('=', "=/", 1).parse();
        let permit = grant.parse().or_else(as_absolute);
        plugin.permit(permit.map_err(RecordingError::damaged)?);
    }
    let limits = &mut plugin.limits;
    (limits.fuel, limits.fuel_per_byte) = (recorded.fuel, recorded.fuel_per_byte);
    limits.memory_mib = recorded.memory_mib;
    limits.deadline = recorded.deadline_ms.map(Duration::from_millis);
    plugin.settings = recorded.settings.clone();
    Ok(plugin)
}
