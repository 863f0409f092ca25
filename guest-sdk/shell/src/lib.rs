//! Tells a hookwall plugin what a command line would run, read, write and delete.
//!
//! ```
//! use hookwall_sdk::{Event, Verdict, plugin};
//!
//! #[plugin]
//! fn guard(event: &Event) -> Verdict {
//!     let shell = hookwall_shell::analyze(event);
//!     if shell.runs.iter().any(|run| run.matches("npm publish !--dry-run")) {
//!         return Verdict::deny("Releases come from CI. Push a tag instead.");
//!     }
//!     match shell.gaps.first() {
//!         Some(gap) => Verdict::ask(format!("This command {gap}.")),
//!         None => Verdict::Pass,
//!     }
//! }
//!
//! let stops = |line| guard(&Event::shell(line)) != Verdict::Pass;
//! assert!(stops("cd web && sudo sh -c 'npm --silent publish'"));
//! assert!(!stops("git commit -m 'Explain npm publish'"));
//! ```
//!
//! Nothing is executed, and it needs no grant. Every branch of the line counts as taken, and every
//! command as succeeding. With the `read` grant, it also follows the scripts, `make` targets and
//! package scripts that the line runs. What any other program does inside is not seen.

mod analysis;
mod builtins;
mod cmd;
mod compound;
mod conditions;
mod dialect;
mod environment;
mod exception;
mod expand;
mod flow;
mod functions;
mod inline;
mod manifest;
mod modules;
mod options;
mod parameter;
mod parse;
mod pattern;
mod powershell;
mod programs;
mod redirect;
mod report;
mod run;
mod scripts;
mod shell;
mod text;
mod variables;
mod walk;
mod windows;

use hookwall_sdk::Event;

pub use analysis::{
    Action, Analysis, FileUse, Flow, Gap, Query, QueryLanguage, Run, SecretKind, SecretUse,
    UNKNOWN, WriteMode,
};
#[doc(hidden)]
pub use programs::{finds_only_settings, searched_words};
#[doc(hidden)]
pub use report::report;

/// Follows every command line of `event`, as Bash or PowerShell would read it.
///
/// In a guest the host does that, once for all plugins. In a test it happens here.
pub fn analyze(event: &Event) -> Analysis {
    #[cfg(target_family = "wasm")]
    if !event.commands().is_empty() {
        let json = hookwall_sdk::runtime::wasm::analyze();
        return serde_json::from_str(&json).unwrap_or_else(|_| Analysis {
            gaps: vec![Gap::Syntax],
            ..Analysis::default()
        });
    }
    match cfg!(target_family = "wasm") {
        true => Analysis::default(),
        false => report::follow(event),
    }
}
