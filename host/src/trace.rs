//! All that one call did, for those who watch a plugin in a [`Scene`](crate::scene::Scene).

use std::time::Duration;

use hookwall_core::Report;
use serde::Deserialize;

use crate::Permit;
use crate::chain::Answer;
use crate::grants::{Bytes, Exchange};

/// What the sandbox saw of a call, beyond its [`Report`].
#[derive(Clone, Debug, Default)]
pub struct Gauges {
    /// The fuel that it had.
    pub fuel_limit: u64,
    /// The bytes of memory that it took.
    pub memory: u64,
    /// The bytes that it could have taken.
    pub memory_limit: u64,
    /// The time that it had.
    pub time_limit: Duration,
    /// Whether it learnt the time of day. If not, no other time would have changed it.
    pub read_clock: bool,
    /// The grant for want of which it failed.
    pub refused: Option<Box<Permit>>,
}

/// One call of one plugin.
#[derive(Clone, Debug)]
pub struct Trace {
    /// Its verdict, fuel and log.
    pub report: Report,
    /// The rest of what it cost.
    pub gauges: Gauges,
    /// What it put before the model.
    pub context: Vec<String>,
    /// What it showed the user.
    pub warnings: Vec<String>,
    /// The call as it was and as the plugin left it, if those differ.
    pub rewrite: Option<[crate::ToolCall; 2]>,
    /// Each use of state, a file or a server, refused or not.
    pub accesses: Vec<Access>,
}

/// One use of state, a file or a server.
#[derive(Clone, Debug)]
pub struct Access {
    /// The key under `grants` that it needs.
    pub grant: &'static str,
    /// The key, path or address, as the plugin wrote it.
    pub subject: String,
    /// Whatever else it handed over: a value, or a request's method, headers and body.
    pub data: Vec<u8>,
}

/// What the questions of all three interfaces have in common.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    #[serde(alias = "path", alias = "url")]
    key: String,
    method: String,
    headers: Vec<(String, String)>,
    #[serde(alias = "body")]
    value: Option<Bytes>,
}

impl Trace {
    pub(crate) fn new(event: &crate::Event, answer: &Answer, exchanges: &[Exchange]) -> Self {
        let rewritten = (answer.rewritten.as_ref()).and_then(|view| view.event.tool.clone());
        Self {
            report: answer.report.clone(),
            gauges: answer.gauges.clone(),
            context: answer.context.clone(),
            warnings: answer.warnings.clone(),
            rewrite: rewritten.and_then(|after| Some([event.tool.clone()?, after])),
            accesses: exchanges.iter().map(Access::new).collect(),
        }
    }
}

impl Access {
    fn new(exchange: &Exchange) -> Self {
        let arguments = Arguments::deserialize(&exchange.arguments).unwrap_or_default();
        let mut data = arguments.method.into_bytes();
        for (name, value) in arguments.headers {
            data.extend(format!("\n{name}: {value}\n").bytes());
        }
        data.extend(arguments.value.into_iter().flat_map(|value| value.0));
        Self {
            grant: exchange.grant,
            subject: arguments.key,
            data,
        }
    }
}
