//! `hookwall sign`: a `.minisig` beside a plugin, a report or any other file.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use hookwall_host::Signatures;
use hookwall_host::internal::signature_file;

use crate::keys::SecretKeyArg;
use crate::paths::{Paths, absolute, display_path};
use crate::signed;
use crate::terminal::GOOD;
use crate::text_file;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Plugins, reports, or any other files
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    key: SecretKeyArg,
    /// Keep the signatures of other keys, and add this one after them
    #[arg(long)]
    countersign: bool,
    /// Delete the signatures of other keys
    #[arg(long, conflicts_with = "countersign")]
    force: bool,
}

pub(crate) fn run(args: &Args, paths: &Paths) -> Result<ExitCode> {
    let key = args.key.unlock(paths)?;
    let signer = key.signer();
    for file in &args.files {
        let file = absolute(file)?;
        let bytes = signed::covered(&file)?;
        let mut text = String::new();
        if !args.force {
            let earlier = signed::signatures(&file)
                .map_err(|why| anyhow!("{why}; to overwrite it, pass --force"))?;
            let mut others = earlier.all().iter().filter(|it| it.key_id() != signer.id());
            if args.countersign {
                text.extend(others.map(ToString::to_string));
            } else if let Some(other) = others.find(|it| signed::may_be_valid(it, &bytes)) {
                bail!(
                    "{} has a signature by the key {}; pass --countersign to keep it, or --force \
                     to delete it",
                    display_path(&file),
                    other.key_id()
                );
            }
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        text += &key.sign(&name, &bytes)?.to_string();

        let output = signature_file(&file);
        // Parse the text first, so that no unreadable file is written.
        (text.parse::<Signatures>().map_err(Into::into))
            .and_then(|_| text_file::write_shareable(&output, text.as_bytes()))
            .with_context(|| format!("cannot write {}", output.display()))?;
        writeln!(
            anstream::stdout(),
            "{GOOD}Signed{GOOD:#} {} as {signer}, in {}",
            display_path(&file),
            display_path(&output)
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
