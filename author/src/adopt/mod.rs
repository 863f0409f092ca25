//! Turns the hooks in an agent's settings into plugins, without running any of them natively.

mod command;
mod guard;
mod left;
mod planner;
mod programs;
mod samples;
#[cfg(test)]
mod tests;

pub use command::Folders;
pub use guard::{Guard, in_sandbox};
pub use left::Left;
pub use planner::{Plan, Planner};
