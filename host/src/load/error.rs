//! Why a plugin cannot be loaded.

use std::io;
use std::time::Duration;

use hookwall_core::text::clean;

use crate::Source;

/// Why a plugin cannot run. Each call of it is then a `load` failure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{}", self.summary(), if .detail.is_some() { " (`hookwall list` says more)" } else { "" })]
pub struct LoadError {
    subject: String,
    problem: Problem,
    detail: Option<String>,
}

impl LoadError {
    /// What the parser, compiler or linker said, which may quote the component.
    pub fn detail(&self) -> Option<&str> {
        self.detail.as_deref()
    }

    /// The message, for showing together with [`Self::detail`].
    #[doc(hidden)]
    pub fn summary(&self) -> String {
        format!("{} {}", self.subject, self.problem)
    }

    pub(super) fn because(mut self, detail: impl std::fmt::Display) -> Self {
        self.detail = Some(clean(&format!("{detail:#}")));
        self
    }
}

/// Each message follows the plugin's source.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("does not exist")]
    Missing,
    #[error("cannot be read ({0})")]
    Unreadable(io::ErrorKind),
    #[error("is not a regular file")]
    NotAFile,
    #[error("is outside its project, which takes `hookwall trust`")]
    Outside,
    #[error("is larger than the limit of {0} MiB (`component-mib`)")]
    TooLarge(u64),
    #[error("has changed: its hash is {0}, which is not the pinned `sha256`")]
    Changed(String),
    #[error("is a core module; `wasm-tools component new` makes a component of it")]
    CoreModule,
    #[error("is not a valid WebAssembly component")]
    Invalid,
    #[error("does not fit the interface hookwall:plugin@1")]
    WrongWorld,
    #[error("has no setting `{0}`")]
    UnknownSetting(String),
    #[error("takes more than {} ms to compile (`compile-ms`)", .0.as_millis())]
    SlowToCompile(Duration),
    #[error("takes more than {0} MiB to compile (`compile-mib`), or crashes the compiler")]
    LargeToCompile(u64),
    #[error("was not compiled, since the compiler did not run to its end")]
    NoCompiler,
}

impl Problem {
    pub(super) fn with(self, source: &Source) -> LoadError {
        LoadError {
            subject: clean(&source.to_string()),
            problem: self,
            detail: None,
        }
    }
}
