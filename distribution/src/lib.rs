//! Signs plugins, and moves them to and from OCI registries.
//!
//! Checking a signature is the host's job, so that a program that only runs plugins needs none of
//! this. This crate serves the `hookwall` program, and its API may change in any release.

mod artifact;
mod credentials;
mod key;
mod reference;
mod registry;

pub use artifact::{Artifact, LayoutError};
pub use key::{KeyError, KeyFile, SigningKey};
pub use reference::{Reference, ReferenceError};
pub use registry::{RegistryError, pull, push};
