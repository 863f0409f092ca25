//! The format in which an audit record holds all that a replay of its decision needs.

#![expect(missing_docs, reason = "plain fields are named after what they copy")]

use std::collections::BTreeMap;

use hookwall_core::{Decision, Event, EventKind, FailureKind, Mode, Report, ToolKind};
use hookwall_kernel::Seed;
use hookwall_kernel::calls::HostCall;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::Source;

pub(super) const VERSION: u32 = 1;

/// The aliases of each path that was looked up, or `None` where that failed.
pub type Aliases = BTreeMap<String, Option<Vec<String>>>;

/// An event, the plugins that matched it, all that the host told them, and what came of it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Recording {
    pub(super) version: u32,
    /// The version of hookwall that made it. Another may count fuel differently.
    pub hookwall: String,
    pub event: RecordedEvent,
    pub links: Aliases,
    /// The limit on a rewrite. A recording without one was made under none.
    #[serde(default)]
    pub payload_mib: Option<u64>,
    /// In the order of the chain.
    pub plugins: Vec<RecordedPlugin>,
    /// One for each of `outcome.calls`.
    #[serde(rename = "tapes")]
    pub transcripts: Vec<RecordedTranscript>,
    /// The decision, before it was downgraded for an agent.
    pub outcome: Outcome,
}

/// A recording that this version cannot use.
#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    /// A later hookwall made it.
    #[error("its recording has version {0}, and this hookwall reads {VERSION}")]
    Version(Value),
    /// Something has changed it.
    #[error("its recording is damaged: {0}")]
    Damaged(String),
}

impl RecordingError {
    pub fn damaged(why: impl ToString) -> Self {
        Self::Damaged(why.to_string())
    }
}

/// Everything that one call of one plugin got from outside its event.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RecordedTranscript {
    /// The plugin's index in [`Recording::plugins`].
    pub plugin: usize,
    #[serde(rename = "exchanges")]
    pub host_calls: Vec<RecordedHostCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<Seed>,
}

/// One request of a plugin, and what came of it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RecordedHostCall {
    pub function: String,
    pub arguments: Value,
    #[serde(flatten)]
    pub response: RecordedResponse,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordedResponse {
    Answer(Value),
    Failure(FailureKind),
}

impl RecordedHostCall {
    /// `None` if JSON cannot hold the call. A replay would then say that it has no answer for it.
    pub fn new((request, response): &HostCall) -> Option<Self> {
        Some(Self {
            function: request.function().into(),
            arguments: serde_json::to_value(request).ok()?,
            response: match response {
                Ok(response) => RecordedResponse::Answer(serde_json::to_value(response).ok()?),
                Err(kind) => RecordedResponse::Failure(*kind),
            },
        })
    }
}

impl Recording {
    /// The recording in an audit record, if it has one.
    pub fn of(record: &Value) -> Option<Result<Self, RecordingError>> {
        let recording = record.get("recording")?;
        Some(match recording.get("version") {
            Some(version) if version != VERSION => Err(RecordingError::Version(version.clone())),
            _ => Self::deserialize(recording).map_err(RecordingError::damaged),
        })
    }

    /// The agent that the event came from.
    pub fn agent(&self) -> &str {
        &self.event.agent
    }

    /// The call's arguments or the prompt, by which a person knows the event.
    pub fn subject(&self) -> Option<&str> {
        let call = self.event.tool.as_ref();
        call.map(|call| call.input.as_str())
            .or(self.event.prompt.as_deref())
    }

    /// Whether a plugin of this name matched the event.
    pub fn has_plugin(&self, name: &str) -> bool {
        self.plugins.iter().any(|plugin| plugin.name == name)
    }

    /// The name in the configuration and in the manifest of each plugin that is not bundled.
    pub fn names(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        (self.plugins.iter())
            .filter(|plugin| !plugin.source.starts_with(Source::BUILTIN))
            .map(|plugin| (plugin.name.as_str(), plugin.manifest_name.as_deref()))
    }
}

/// All of a decision that a replay must reproduce.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Outcome {
    /// `pass`, `approve`, `ask` or `deny`.
    pub decision: String,
    /// The rewritten arguments, as JSON.
    pub input: Option<String>,
    /// The rewritten output.
    pub output: Option<String>,
    /// Text for the model.
    pub context: Vec<String>,
    /// Each call of a plugin.
    pub calls: Vec<CallOutcome>,
}

/// What came of one call of one plugin.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct CallOutcome {
    /// The plugin's name.
    pub name: String,
    /// Its verdict, if it gave one.
    pub verdict: Option<String>,
    /// That verdict's reason. A failure's reason names files, which may have moved.
    pub reason: Option<String>,
    /// How it failed, if it did.
    pub failure: Option<FailureKind>,
    /// What it spent.
    pub fuel: u64,
}

impl Outcome {
    /// Whether it has the same effect as `other`, and the same verdict from the plugin `name`.
    /// Fuel and wording may differ.
    pub fn has_the_effect_of(&self, other: &Self, name: &str) -> bool {
        fn says<'a>(outcome: &'a Outcome, name: &'a str) -> Option<&'a Option<String>> {
            outcome
                .calls
                .iter()
                .rfind(|call| call.name == name)
                .map(|call| &call.verdict)
        }
        (&self.decision, &self.input, &self.output, &self.context)
            == (&other.decision, &other.input, &other.output, &other.context)
            && says(self, name) == says(other, name)
    }
}

impl From<&Decision> for Outcome {
    fn from(decision: &Decision) -> Self {
        Self {
            decision: decision.verdict.as_str().into(),
            input: decision.input.as_ref().map(Value::to_string),
            output: decision.output.clone(),
            context: decision.context.clone(),
            calls: decision.plugins.iter().map(Into::into).collect(),
        }
    }
}

impl From<&Report> for CallOutcome {
    fn from(report: &Report) -> Self {
        let verdict = report.result.as_ref().ok();
        Self {
            name: report.name.clone(),
            verdict: verdict.map(|verdict| verdict.as_str().into()),
            reason: verdict.and_then(|verdict| verdict.reason()).map(Into::into),
            failure: report.result.as_ref().err().map(|failure| failure.kind),
            fuel: report.fuel,
        }
    }
}

/// A plugin as it was configured. Its grants are in their short text form, which has no tokens.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct RecordedPlugin {
    pub name: String,
    pub manifest_name: Option<String>,
    pub source: String,
    /// `None` if it was never loaded.
    pub sha256: Option<String>,
    pub mode: Mode,
    pub on_failure: String,
    pub grants: Vec<String>,
    pub fuel: u64,
    pub fuel_per_byte: u64,
    pub memory_mib: u64,
    pub deadline_ms: Option<u64>,
    /// For a script, these are its runtime's, and so include a Bash script's text.
    pub settings: Map<String, Value>,
    /// For a script, the source and the hash of the component that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<(String, String)>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct RecordedEvent {
    pub kind: EventKind,
    pub agent: String,
    pub session_id: String,
    pub cwd: String,
    pub project_dir: String,
    pub home_dir: String,
    pub time_ms: u64,
    pub prompt: Option<String>,
    pub tool: Option<RecordedCall>,
    pub continued: bool,
    pub payload: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RecordedCall {
    pub name: String,
    pub kind: ToolKind,
    /// JSON as text. Otherwise deeply nested arguments could make the record too deep to parse.
    pub input: String,
    pub output: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed: Option<bool>,
    #[serde(default, rename = "exit-code", skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub id: Option<String>,
}

impl From<&Event> for RecordedEvent {
    fn from(event: &Event) -> Self {
        Self {
            kind: event.kind,
            agent: event.agent.clone(),
            session_id: event.session_id.clone(),
            cwd: event.cwd.clone(),
            project_dir: event.project_dir.clone(),
            home_dir: event.home_dir.clone(),
            time_ms: event.time_ms,
            prompt: event.prompt.clone(),
            tool: event.tool.as_ref().map(|call| RecordedCall {
                name: call.name.clone(),
                kind: call.kind,
                input: call.input.to_string(),
                output: call.output.clone(),
                failed: call.failed,
                exit_code: call.exit_code,
                id: call.id.clone(),
            }),
            continued: event.continued,
            payload: event.payload.as_deref().map(Into::into),
        }
    }
}
