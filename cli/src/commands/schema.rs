//! `hookwall schema`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use hookwall_host::internal::SCHEMA;

pub(crate) fn run() -> Result<ExitCode> {
    io::stdout().write_all(SCHEMA.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
