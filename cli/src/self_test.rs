//! A call that `doctor` simulates, as the `hook` process that it reaches sees it.
//!
//! An extra first line on stdin marks it. A project could set an environment variable, but cannot
//! add to an agent's payload. Such a call is judged like any other, but writes no audit record or
//! state, sends no request, and holds no call for `hookwall allow`.

use std::io::{self, BufRead, Write};

use anyhow::Result;
use hookwall_host::{Config, Decision, EventKind, Host, Permit, Plugin, Source};
use serde_json::Value;

use crate::paths::Paths;

/// `doctor` and the program that a hook runs may be different releases, so this text must not change.
const MARK: &str = "hookwall drill 1:";
const LATE_DEADLINE: std::time::Duration = std::time::Duration::from_millis(100);

/// Which plugins judge the call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SelfTest {
    /// The configuration's plugins.
    Configured,
    /// In their place, one that denies.
    Denying,
    /// One that traps.
    Trapping,
    /// One that never returns.
    Looping,
}

macro_rules! component {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".wasm")).as_slice()
    };
}

impl SelfTest {
    const ALL: [Self; 4] = [
        Self::Configured,
        Self::Denying,
        Self::Trapping,
        Self::Looping,
    ];

    /// What goes before the payload.
    pub(crate) fn heading(self) -> String {
        format!("{MARK} {}\n", self as u8)
    }

    /// Takes a heading off `input`, if it has one.
    pub(crate) fn take(input: &mut impl BufRead) -> Option<Self> {
        let start = input.fill_buf().ok()?;
        let start = start.starts_with(MARK.as_bytes()).then_some(start)?;
        let mut all = Self::ALL.into_iter();
        let self_test = all.find(|self_test| start.starts_with(self_test.heading().as_bytes()))?;
        input.consume(self_test.heading().len());
        Some(self_test)
    }

    pub(crate) fn host(self, paths: &Paths, mut config: Config) -> Result<Host> {
        config.record = false;
        let wasm = match self {
            Self::Configured => {
                config.plugins.retain(|plugin| !is_left_out(plugin));
                return Ok(paths.builder(config)?.temporary_state().build()?);
            }
            Self::Denying => component!("denying"),
            Self::Trapping => component!("trapping"),
            Self::Looping => component!("looping"),
        };
        let mut plugin = Plugin::new("doctor", Source::Bytes(wasm.into()));
        plugin.on_failure = config.on_failure_table(EventKind::PreToolUse);
        if self == Self::Looping {
            (plugin.limits.fuel, plugin.limits.deadline) = (u64::MAX / 2, Some(LATE_DEADLINE));
        }
        config.plugins = vec![plugin];
        // The component is part of this program, so it needs no signature.
        config.signing.clear();
        // Without a home, so that it adds nothing to the cache.
        Ok(Host::builder(config).compile_without_limits().build()?)
    }
}

/// A plugin with the `http` grant might ask a person to approve a call that nobody made, and a
/// native guard might do anything.
pub(crate) fn is_left_out(plugin: &Plugin) -> bool {
    plugin.is_native() || plugin.permits().any(|it| matches!(it, Permit::Http(_)))
}

/// Tells `doctor` the decision behind the answer.
pub(crate) fn report(decision: &Decision) {
    if let Ok(json) = serde_json::to_string(decision) {
        _ = writeln!(io::stderr(), "{MARK}{json}");
    }
}

/// The decision that [`report`] put into `stderr`.
pub(crate) fn reported(stderr: &str) -> Option<Value> {
    let json = stderr.lines().rev().find_map(|it| it.strip_prefix(MARK))?;
    serde_json::from_str(json).ok()
}
