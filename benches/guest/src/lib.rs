//! One rule, as a plugin for hookwall and as one for Extism.
//!
//! Built for Wasm, this crate is Extism's. `cargo xtask bench` copies `plugin` and
//! `rule` into what `hookwall new` makes, so they are here only to be linted.

#[cfg(target_family = "wasm")]
mod extism;
#[cfg(not(target_family = "wasm"))]
mod plugin;
mod rule;
