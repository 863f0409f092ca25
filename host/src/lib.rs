//! Runs untrusted guards for an AI agent, as WebAssembly components.
//!
//! Build a [`Host`] once, share it between threads, and put it in front of each
//! tool. A plugin gets a fresh instance for every call and nothing that it was
//! not granted. If it fails before a tool runs, the tool does not run.
//!
//! ```
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! Failures are also reported through the [`log`] crate, as errors.

mod audit;
mod bundled;
mod cache;
mod chain;
mod config;
mod failure;
mod host;
mod links;
mod load;
mod manifest;
mod policy;
mod sandbox;
mod view;

pub use audit::AuditLog;
pub use config::{Config, ConfigError, Grant, Limits, Plugin, Source};
pub use hookwall_core::{
    Decision, Event, EventKind, Failure, FailureKind, Fault, Mode, Report, ToolCall, ToolKind,
    Verdict,
};
pub use host::{Blocked, Host, HostBuilder, SetupError};
pub use load::{LoadError, Loaded};
pub use manifest::Manifest;
pub use policy::OnFailure;
