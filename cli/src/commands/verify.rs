//! `hookwall verify`: checks that a key has signed these files.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use hookwall_host::Signer;
use hookwall_host::internal::{Refusal, signature_file};

use crate::describe::join;
use crate::paths::{absolute, display_path};
use crate::terminal::{GOOD, field, inline};
use crate::{keys, signed};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files, each with its .minisig beside it
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The public key, or its file
    #[arg(long, value_name = "KEY", value_parser = keys::signer)]
    signer: Signer,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let (mut out, mut code) = (anstream::stdout(), ExitCode::SUCCESS);
    for file in &args.files {
        let file = absolute(file)?;
        match comment(&file, &args.signer) {
            Ok(comment) => {
                writeln!(out, "{GOOD}Verified{GOOD:#} {}", display_path(&file))?;
                field(&mut out, "signer", args.signer)?;
                field(&mut out, "comment", inline(comment.replace('\t', " "), 400))?;
            }
            Err(error) => {
                log::error!("{error:#}");
                code = ExitCode::FAILURE;
            }
        }
    }
    Ok(code)
}

/// Verifies `file`, and returns the trusted comment of its signature.
fn comment(file: &Path, signer: &Signer) -> Result<String> {
    let (bytes, signatures) = (signed::covered(file)?, signed::signatures(file)?);
    let ids = Vec::from_iter(signatures.all().iter().map(|it| it.key_id()));
    let name = display_path(file);
    match signatures.by(signer, &bytes) {
        Some(signature) => Ok(signature.comment().into()),
        None if ids.is_empty() => bail!(
            "{name} is not signed: there is no {}",
            display_path(&signature_file(file))
        ),
        None if ids.contains(&signer.id()) => bail!("{name} {}", Refusal::Mismatch),
        None => bail!(
            "{name} is signed with the key {}, not {}, which is the id of {signer}",
            join(ids),
            signer.id()
        ),
    }
}
