//! The configuration's JSON Schema. The reader does not use it, so tests hold the two together.

/// It accepts every file that the reader does, and refuses most of the others.
pub const SCHEMA: &str = include_str!("../../config.schema.json");
