//! Every way in which a plugin can fail, and the reason that is given for it.
//!
//! The model reads that reason, so it is in hookwall's words. The only part that a guest chooses
//! is the path or origin that it was refused, which is quoted and cut short.

use std::slice;
use std::time::Duration;

use hookwall_core::text::clean;
use hookwall_core::{Failure, FailureKind};

use crate::grants::{Grant, Permit, Secret, grants_line};
use crate::spec::PluginSpec;

/// Why a plugin gave no verdict. Each message completes "the plugin `NAME` …".
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum PluginError {
    #[error("crashed")]
    Trap,
    #[error("exited without a verdict")]
    Exit,
    #[error("returned an error")]
    Returned,
    #[error("spent all of its fuel ({0})")]
    Fuel(u64),
    #[error("missed its deadline of {} ms", .0.as_millis())]
    Deadline(Duration),
    #[error("needed more than its {} MiB of memory", .0 >> 20)]
    Memory(usize),
    #[error("needed more than its {0} MiB of state")]
    Quota(u64),
    /// It passed one of the limits that cannot be configured.
    #[error("{0}")]
    Limit(&'static str),
    /// It used a host function in a way that the WIT forbids.
    #[error("{0}")]
    Misuse(&'static str),
    #[error("used `{}`{}, which it was not granted", .0.key(), target_of(.0))]
    NotGranted(Box<Permit>),
    #[error("tried to use a socket, which no plugin is granted")]
    Socket,

    /// A native guard's program did not run to its end. The text completes the sentence.
    #[error("{}", clean(.0))]
    Process(String),

    #[error("could not be loaded: {cause}")]
    Load { cause: String, has_changed: bool },
    #[error("was still being compiled at the event's deadline")]
    Compiling,
    #[error("could not use {}", clean(.0))]
    Unavailable(String),
    #[error("could not use its state: {}", clean(.0))]
    StoreDamaged(String),

    #[error("could not use its state: {}", clean(.0))]
    StoreBusy(String),
    #[error("has too many slow calls under way to be given one more")]
    TooManyCalls,
    #[error("has calls under way that hold all of its share of the server's memory")]
    ServerMemory,
    #[error("missed its deadline of {} ms, since the machine was too busy to run it", .0.as_millis())]
    Starved(Duration),

    /// A replay repeats a failure of this kind from its recording.
    #[error("failed ({0})")]
    Recorded(FailureKind),
}

impl PluginError {
    /// The failure as it is reported: its kind, and a reason that says how to fix it.
    pub fn to_failure(&self, spec: &PluginSpec) -> Failure {
        let (name, advice) = (&spec.name, self.advice(spec));
        Failure {
            kind: self.kind(),
            reason: format!("hookwall: the plugin `{name}` {self}. {advice}."),
        }
    }

    /// Whether the load on the machine is to blame, and not the plugin.
    pub(crate) fn is_overload(&self) -> bool {
        matches!(
            self,
            Self::StoreBusy(_) | Self::TooManyCalls | Self::ServerMemory | Self::Starved(_)
        )
    }

    /// The kind under which programs see this failure.
    pub fn kind(&self) -> FailureKind {
        match self {
            Self::Trap | Self::Exit => FailureKind::Trap,
            Self::Fuel(_) => FailureKind::Fuel,
            Self::Deadline(_)
            | Self::Compiling
            | Self::StoreBusy(_)
            | Self::TooManyCalls
            | Self::ServerMemory
            | Self::Starved(_) => FailureKind::Deadline,
            Self::Memory(_) => FailureKind::Memory,
            Self::Limit(_) | Self::Quota(_) => FailureKind::Limit,
            Self::Returned
            | Self::Misuse(_)
            | Self::Process(_)
            | Self::Unavailable(_)
            | Self::StoreDamaged(_) => FailureKind::Error,
            Self::NotGranted(_) | Self::Socket => FailureKind::NotGranted,
            Self::Load { .. } => FailureKind::Load,
            Self::Recorded(kind) => *kind,
        }
    }

    /// The failure of a plugin that needed `permit`.
    pub fn not_granted(permit: Permit) -> Self {
        Self::NotGranted(permit.into())
    }

    fn advice(&self, spec: &PluginSpec) -> String {
        let place = &spec.where_to_edit;
        let trust = match spec.layer.is_untrusted() {
            true => ", which counts once the user has run `hookwall trust` in that project",
            false => "",
        };
        let raise =
            |key| format!("If it needs more, the user can raise `limits.{key}`{place}{trust}");
        match self {
            Self::Fuel(_) => raise("fuel"),
            Self::Deadline(_) => raise("deadline-ms"),
            Self::Memory(_) => raise("memory-mib"),
            Self::Quota(_) => raise("state-mib"),
            Self::Compiling => {
                "That goes on, so try again. The user can compile ahead with `hookwall sync`".into()
            }
            Self::TooManyCalls => format!(
                "Try again. The operator can raise `--concurrency`, or lower \
                 `limits.deadline-ms`{place}"
            ),
            Self::ServerMemory => "Try again. The operator can raise `--memory-mib`".into(),
            Self::Starved(_) => format!("Try again. {}", raise("deadline-ms")),
            Self::StoreBusy(_) => {
                "Try again. If it goes on, the user can run `hookwall doctor`".into()
            }
            Self::StoreDamaged(_) => {
                "The user can run `hookwall repair`, which keeps all that can still be read".into()
            }
            Self::NotGranted(permit) if spec.layer.is_untrusted() => format!(
                "It needs `grants = {}`{place}{trust}",
                grants_line(slice::from_ref(permit))
            ),
            Self::NotGranted(permit) => {
                let edit = edit_that_grants(spec, permit);
                format!("To allow it, the user can {edit}{place}")
            }
            Self::Load {
                has_changed: true, ..
            } => format!(
                "If that was meant, the user can add it again with `hookwall add --replace`, \
                 or change `sha256`{place}"
            ),
            Self::Load { .. } | Self::Process(_) | Self::Unavailable(_) => {
                format!("The user can mend that, or set `enabled = false`{place}")
            }
            Self::Recorded(_) => "The replay took that from the recording".into(),
            Self::Trap
            | Self::Exit
            | Self::Returned
            | Self::Limit(_)
            | Self::Misuse(_)
            | Self::Socket => format!(
                "`hookwall log` and `hookwall run` show why. The user can update it, correct its \
                 `settings`, or set `enabled = false`{place}"
            ),
        }
    }
}

impl PluginSpec {
    /// Fails the plugin unless it has `grant`.
    pub(crate) fn require(&self, grant: Grant) -> Result<(), PluginError> {
        match self.grants.has(grant) {
            true => Ok(()),
            false => Err(PluginError::not_granted(Permit::Flag(grant))),
        }
    }
}

fn target_of(permit: &Permit) -> &'static str {
    match permit {
        Permit::Flag(_) => "",
        Permit::Stat(_) | Permit::Read(_) => " on a path",
        Permit::Http(origin) if origin.allows_private() => {
            " on a name that resolves to a private address"
        }
        Permit::Http(_) => " on an origin",
    }
}

/// The change to the configuration that would give the plugin `permit` too.
fn edit_that_grants(spec: &PluginSpec, permit: &Permit) -> String {
    // A reason never shows a token, and a whole line without it would break the plugin if pasted.
    let has_token = (spec.grants.origins().flat_map(|origin| origin.headers()))
        .any(|header| matches!(header.secret, Secret::Text(_)));
    match permit {
        Permit::Http(origin) if has_token && origin.allows_private() => {
            format!("add `allow-private = true` to the entry for {origin}")
        }
        _ if has_token => {
            let line = grants_line(slice::from_ref(permit));
            format!("extend `grants` by `{line}`")
        }
        _ => {
            let kept = spec.grants.iter().filter(|old| !permit.replaces(old));
            let permits = Vec::from_iter(kept.chain([permit]).cloned());
            format!("set `grants = {}`", grants_line(&permits))
        }
    }
}
