//! The reasons for not adopting a hook.

use std::path::PathBuf;

/// Why a hook stays as it is. Each text is a sentence without its capital and its full stop.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Left {
    #[error("only hooks that were written for Claude Code or Codex can be adopted")]
    OtherAgent,
    #[error("it is no command")]
    NoCommand,
    #[error("it runs in the background, so it guards nothing")]
    InBackground,
    #[error("it runs at {0}, where it guards no call")]
    NoGate(String),
    #[error("a project that is not yet trusted judges no prompt, so a teammate would lose it")]
    SharedPrompt,
    #[error("it never stops a call, so it guards nothing")]
    NeverStops,
    #[error(
        "it is yours alone, and its script is not in git, so a teammate's calls would all be denied"
    )]
    Personal,
    #[error("its command holds a secret, which must not go into the project's hookwall.toml")]
    HoldsSecret,
    #[error("its script is a different one in each project")]
    PerProject,
    #[error("its script {} cannot be read, so every call gets past it", .0.display())]
    Missing(PathBuf),
    #[error(
        "it exits with {0} on an ordinary call, and would deny that; have it exit with 0 there"
    )]
    FailsOrdinarily(String),
    #[error(
        "it runs `{0}`, which may outlast `event-deadline-ms`; raise that, or give the hook a shorter timeout"
    )]
    Slow(String),
    #[error("a project has at most {0} plugins")]
    Full(usize),
    #[error("{0}")]
    Unloadable(String),
}
