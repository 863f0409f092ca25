//! When a script runs: its `matcher` and its `if`, as Claude Code's settings write them.

use hookwall_sdk::{Event, Result};
use regex_lite::Regex;
use serde::Deserialize;

use crate::payload::Payload;
use crate::rule;

/// The settings that say when a script runs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Trigger {
    pub(crate) matcher: String,
    #[serde(rename = "if")]
    pub(crate) rule: String,
}

/// Selects tools by name, or the causes of an event that has no tool.
pub(crate) enum Matcher<'a> {
    All,
    Names(&'a str),
    Regex(Regex),
}

const SEPARATORS: [char; 3] = ['|', ',', ' '];

impl Trigger {
    pub(crate) fn matcher(&self) -> Result<Matcher<'_>> {
        let is_plain =
            |c: char| c.is_ascii_alphanumeric() || "_-".contains(c) || SEPARATORS.contains(&c);
        Ok(match self.matcher.as_str() {
            "" | "*" => Matcher::All,
            names if names.chars().all(is_plain) => Matcher::Names(names),
            regex => Matcher::Regex(
                Regex::new(regex).map_err(|why| format!("its `matcher` is not valid: {why}"))?,
            ),
        })
    }

    pub(crate) fn allows(&self, event: &Event, payload: &Payload) -> bool {
        self.rule.is_empty() || rule::may_match(&self.rule, event, payload)
    }
}

impl Matcher<'_> {
    pub(crate) fn matches(&self, subject: &str) -> bool {
        match self {
            Self::All => true,
            Self::Names(names) => names.split(SEPARATORS).any(|name| name == subject),
            Self::Regex(regex) => regex.is_match(subject),
        }
    }
}
