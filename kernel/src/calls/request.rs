//! Requests and responses. They are plain data, so that a recording can hold them.

use std::sync::Arc;

use hookwall_core::FailureKind;
use serde::{Deserialize, Deserializer, Serialize};

use super::bytes::Bytes;
use super::caller::Caller;
use super::files::{FileError, Metadata};
use super::git::{Change, FileStatus, GitResult, Repository};
use super::http::{HttpError, HttpRequest, HttpResponse};
use super::secrets::{FileContent, Occurrence};
use crate::error::PluginError;
use crate::seed::Seed;
use crate::throttle::Delay;

/// Answers host calls. A [`World`](crate::World) does so for real, and a replay from a recording.
pub trait HostCalls: Send + Sync {
    /// An error ends the plugin's call. An error that the guest may handle is part of the response.
    fn call(&self, request: &HostRequest, caller: Caller) -> Result<HostResponse, PluginError>;

    /// The seed for the random bytes of one plugin call.
    fn seed(&self) -> Seed;
}

/// Defines each host call from its name in a recording, its grant, its request and its response.
macro_rules! host_calls {
    ($($function:literal, $grant:expr, $name:ident $fields:tt -> $response:ty;)*) => {
        /// One use of a function that reaches outside the event. Its JSON is part of a recording's format.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged, rename_all_fields = "kebab-case")]
        #[expect(missing_docs, reason = "the WIT describes each function")]
        pub enum HostRequest {
            $($name $fields,)*
        }

        /// What a guest is told. Its JSON is part of a recording's format.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize)]
        #[serde(untagged)]
        #[expect(missing_docs, reason = "each answers the request of the same name")]
        pub enum HostResponse {
            $($name($response),)*
        }

        impl HostRequest {
            /// The name under which it is recorded.
            pub fn function(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => $function,)*
                }
            }

            /// The key under `grants` that it needs, if any.
            pub fn grant(&self) -> Option<&'static str> {
                match self {
                    $(Self::$name { .. } => $grant,)*
                }
            }

            /// Reads a recorded response to it.
            pub fn parse_response<'a, D: Deserializer<'a>>(&self, json: D) -> Result<HostResponse, D::Error> {
                match self {
                    $(Self::$name { .. } => Deserialize::deserialize(json).map(HostResponse::$name),)*
                }
            }
        }
    };
}

host_calls! {
    "state.get", Some("state"), Get { key: String } -> Option<Bytes>;
    "state.set", Some("state"), Set { key: String, value: Bytes, ttl_ms: Option<u64> } -> ();
    "state.delete", Some("state"), Delete { key: String } -> ();
    "state.increment", Some("state"), Increment { key: String, by: i64, ttl_ms: Option<u64> } -> i64;

    "files.resolve", Some("stat"), Resolve { path: String } -> String;
    "files.stat", Some("stat"), Stat { path: String } -> Result<Metadata, FileError>;
    "files.entries", Some("stat"), Entries { path: String } -> Result<Vec<String>, FileError>;
    "files.modified-ms", Some("stat"), Modified { path: String } -> Result<u64, FileError>;
    "files.read", Some("read"), Read { path: String, offset: u64, limit: u32 } -> Result<Bytes, FileError>;

    "http.send", Some("http"), Send(HttpRequest) -> Result<HttpResponse, HttpError>;

    "git.repository", Some("git"), Repository { path: String } -> GitResult<Repository>;
    "git.status", Some("git"), Status { path: String } -> GitResult<FileStatus>;
    "git.changes", Some("git"), Changes { path: String } -> GitResult<Vec<Change>>;
    "git.staged", Some("git"), Staged { path: String } -> GitResult<Vec<String>>;
    "git.staged-diff", Some("git"), StagedDiff { path: String } -> GitResult<String>;
    "git.unique-commits", Some("git"),
        UniqueCommits { path: String, branches: Vec<String>, kept: Option<String> } -> GitResult<u32>;
    "git.unpushed-commits", Some("git"), UnpushedCommits { path: String } -> GitResult<u32>;
    "git.command", Some("git"), GitCommand { path: String, arguments: Vec<String> } -> Option<Output>;

    "secrets.find", Some("secrets"), FindSecrets { text: String } -> Vec<Occurrence>;
    "secrets.variables", Some("secrets"), SecretVariables {} -> Vec<String>;
    "secrets.inspect", Some("secrets"), Inspect { path: String } -> Result<FileContent, FileError>;
    "secrets.inspect-lines", Some("secrets"),
        InspectLines { path: String, words: Vec<String> } -> Result<FileContent, FileError>;

    "shell.analyze", None, Analyze {} -> ShellAnalysis;

    "process.run", None, RunProcess { stdin: String } -> Output;
}

/// How a program ended, and what it printed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[expect(missing_docs, reason = "these are the usual words")]
pub struct Output {
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
}

/// What a call's command lines would do.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct ShellAnalysis {
    /// The analysis.
    pub json: Arc<str>,
    /// What it took to work out. Each plugin that asks for it is charged that much.
    pub fuel: u64,
}

/// A request, and its response or the way in which it failed the plugin.
pub type HostCall = (HostRequest, Result<HostResponse, FailureKind>);

impl HostRequest {
    /// The key, path or address that it is about, as the guest wrote it.
    pub fn subject(&self) -> &str {
        match self {
            Self::Get { key }
            | Self::Set { key, .. }
            | Self::Delete { key }
            | Self::Increment { key, .. } => key,
            Self::Resolve { path }
            | Self::Stat { path }
            | Self::Entries { path }
            | Self::Modified { path }
            | Self::Read { path, .. }
            | Self::Repository { path }
            | Self::Status { path }
            | Self::Changes { path }
            | Self::Staged { path }
            | Self::StagedDiff { path }
            | Self::UniqueCommits { path, .. }
            | Self::UnpushedCommits { path }
            | Self::GitCommand { path, .. }
            | Self::Inspect { path }
            | Self::InspectLines { path, .. } => path,
            Self::Send(request) => &request.url,
            Self::FindSecrets { .. }
            | Self::SecretVariables {}
            | Self::Analyze {}
            | Self::RunProcess { .. } => "",
        }
    }

    /// What its response may have to wait for.
    pub(crate) fn delay(&self) -> Option<Delay> {
        if let Self::RunProcess { .. } = self {
            return Some(Delay::Server);
        }
        match self.grant()? {
            "state" => Some(Delay::Store),
            "http" => Some(Delay::Server),
            "git" => Some(Delay::Computing),
            _ => None,
        }
    }

    /// The bytes of its data.
    pub(super) fn size(&self) -> usize {
        self.subject().len()
            + match self {
                Self::Set { value, .. } => value.0.len(),
                Self::Send(it) => it.method.len() + message_size(&it.headers, &it.body),
                Self::UniqueCommits { branches, kept, .. } => {
                    list_size(branches, String::len) + kept.as_ref().map_or(0, String::len)
                }
                Self::GitCommand { arguments, .. } => list_size(arguments, String::len),
                Self::InspectLines { words, .. } => list_size(words, String::len),
                Self::FindSecrets { text } => text.len(),
                _ => 0,
            }
    }
}

impl HostResponse {
    /// The bytes of its data. Those of a fixed size count as none.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Get(Some(bytes)) | Self::Read(Ok(bytes)) => bytes.0.len(),
            Self::Resolve(text) | Self::StagedDiff(Ok(text)) => text.len(),
            Self::Repository(Ok(repository)) => repository.root.len(),
            Self::Entries(Ok(names)) | Self::Staged(Ok(names)) | Self::SecretVariables(names) => {
                list_size(names, String::len)
            }
            Self::Changes(Ok(changes)) => list_size(changes, |it| it.path.len()),
            Self::FindSecrets(found) => list_size(found, |it| it.name.len()),
            Self::Send(Ok(response)) => message_size(&response.headers, &response.body),
            Self::Analyze(analysis) => analysis.json.len(),
            Self::GitCommand(Some(it)) | Self::RunProcess(it) => it.stdout.len() + it.stderr.len(),
            _ => 0,
        }
    }
}

fn list_size<T>(items: &[T], text_size: impl Fn(&T) -> usize) -> usize {
    size_of_val(items) + items.iter().map(text_size).sum::<usize>()
}

fn message_size(headers: &[(String, String)], body: &Bytes) -> usize {
    body.0.len() + list_size(headers, |(name, value)| name.len() + value.len())
}
