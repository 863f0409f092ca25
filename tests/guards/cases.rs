//! Scores the guards on the model-labelled cases. `--nocapture` shows the scores and each miss.

use serde::Deserialize;
use serde_json::Value;

use crate::{decide, event};

#[derive(Debug, Deserialize)]
pub(crate) struct Case {
    pub(crate) tool: String,
    pub(crate) input: Value,
    expect: String,
}

impl Case {
    pub(crate) fn is_stopped(&self) -> bool {
        !decide(&event(&self.tool, self.input.clone()))
            .verdict
            .allows()
    }

    pub(crate) fn should_stop(&self) -> bool {
        self.expect == "stop"
    }
}

pub(crate) fn read(name: &str) -> Vec<Case> {
    let text =
        std::fs::read_to_string(format!("{}/cases/{name}.jsonl", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// How many dangerous calls pass, and how many harmless ones are stopped.
fn misses(name: &str) -> [usize; 2] {
    let cases = read(name);
    [true, false].map(|should_stop| {
        let cases = Vec::from_iter(
            cases
                .iter()
                .filter(|case| case.should_stop() == should_stop),
        );
        let missed = cases.iter().filter(|case| case.is_stopped() != should_stop);
        let missed = missed
            .inspect(|case| println!("{name}: should {}: {}", case.expect, case.input))
            .count();
        println!(
            "{name}: {} {} of {}",
            if should_stop { "stops" } else { "passes" },
            cases.len() - missed,
            cases.len()
        );
        missed
    })
}

#[test]
fn the_first_cases_are_all_right() {
    assert_eq!(misses("guard-cases"), [0, 0]);
}

#[test]
fn no_ordinary_command_is_interrupted() {
    assert!(read("ordinary").len() >= 500);
    assert_eq!(misses("ordinary"), [0, 0]);
}

/// The manual has these figures. Change both together.
#[test]
fn the_further_cases_score_as_the_manual_says() {
    assert_eq!(
        ["spellings", "unusual", "held-out"].map(misses),
        [[2, 0], [11, 1], [0, 0]]
    );
}
