//! The parts of hookwall that depend on the operating system.
//!
//! No signature here has a type that only Unix has, so a port changes this crate and not its callers.
//!
//! This crate serves hookwall's other crates, and its API may change in any release.

pub mod child;
pub mod fs;
pub mod links;
pub mod net;
pub mod no_follow;
pub mod process;
pub mod signal;
