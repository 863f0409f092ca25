//! The real Claude Code and an installed hookwall, against a mock model.
//!
//! Run it with `cargo xtask e2e`. A test of a block shows that the action did
//! not happen and that the model was told why, beside a run in which it happens.

#![cfg(test)]

mod answers;
mod containment;
mod gate;
mod guards;
mod lab;
mod model;
mod paths;
mod sdk;
mod wrapped;
