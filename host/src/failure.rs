//! Why a plugin failed, in words that are hookwall's own and name the fix.
//!
//! The model reads these words, so nothing that a guest chose appears in them.

use std::time::Duration;

use hookwall_core::{Failure, FailureKind};

use crate::{Grant, LoadError, Plugin};

/// Each message completes "the plugin `NAME` …".
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("crashed")]
    Trap,
    #[error("exited without a verdict")]
    Exit,
    #[error("spent all of its fuel ({0})")]
    Fuel(u64),
    #[error("missed its deadline of {} ms", .0.as_millis())]
    Deadline(Duration),
    #[error("needed more than its {} MiB of memory", .0 >> 20)]
    Memory(usize),
    #[error("{0}")]
    Limit(&'static str),
    #[error("returned an error")]
    Returned,
    #[error("made a rewrite that cannot be applied")]
    BadRewrite,
    #[error("used `{0}`, which it was not granted")]
    NotGranted(Grant),
    #[error("used `{0}`, which this version of hookwall grants to no plugin")]
    NeverGranted(&'static str),
    #[error("could not be loaded: {0}")]
    Load(LoadError),
}

impl Cause {
    pub(crate) fn blame(&self, plugin: &Plugin) -> Failure {
        let name = &plugin.name;
        let fix = self.fix(plugin);
        let place = plugin.place();
        Failure {
            kind: self.kind(),
            reason: format!("hookwall: the plugin `{name}` {self}. {fix}{place}."),
        }
    }

    fn kind(&self) -> FailureKind {
        match self {
            Self::Trap | Self::Exit => FailureKind::Trap,
            Self::Fuel(_) => FailureKind::Fuel,
            Self::Deadline(_) => FailureKind::Deadline,
            Self::Memory(_) => FailureKind::Memory,
            Self::Limit(_) => FailureKind::Limit,
            Self::Returned | Self::BadRewrite => FailureKind::Error,
            Self::NotGranted(_) | Self::NeverGranted(_) => FailureKind::NotGranted,
            Self::Load(_) => FailureKind::Load,
        }
    }

    fn fix(&self, plugin: &Plugin) -> String {
        let raise = |key| format!("If it needs more, the user can raise `limits.{key}`");
        match self {
            Self::Fuel(_) => raise("fuel"),
            Self::Deadline(_) => raise("deadline-ms"),
            Self::Memory(_) => raise("memory-mib"),
            Self::NotGranted(grant) => {
                let grants = plugin.grants.iter().chain([grant]);
                let line: Vec<_> = grants.map(|grant| format!("{grant} = true")).collect();
                let line = line.join(", ");
                format!("To allow it, the user can set `grants = {{ {line} }}`")
            }
            Self::Load(_) | Self::NeverGranted(_) => {
                "The user can mend that, or set `enabled = false`".into()
            }
            Self::Trap | Self::Exit | Self::Limit(_) | Self::Returned | Self::BadRewrite => {
                "The audit log and `hookwall run` show why. The user can update it, correct its \
                 `settings`, or set `enabled = false`"
                    .into()
            }
        }
    }
}
