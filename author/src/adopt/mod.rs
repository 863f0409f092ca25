//! Turns the hooks in an agent's settings into plugins, without running any of them natively.

mod command;
mod guard;
mod planner;
mod samples;
#[cfg(test)]
mod tests;

pub use command::Folders;
pub use guard::{Guard, Left, in_sandbox};
pub use planner::{Plan, Planner};
