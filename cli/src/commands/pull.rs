//! `hookwall pull`: a plugin and its signatures, from an OCI registry into files. Nothing parses it.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use hookwall_distribution::Reference;
use hookwall_host::Signer;

use crate::keys;
use crate::places::{Places, absolute, shown};
use crate::signed::{self, Signed};
use crate::terminal::{GOOD, field};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where from, as oci://REGISTRY/NAME:TAG
    reference: Reference,
    /// Where to [default: NAME.wasm]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Refuse it unless this public key, or the key in this file, has signed it
    #[arg(long, value_name = "KEY", value_parser = keys::signer)]
    signer: Option<Signer>,
    /// Refuse it unless it has this hash
    #[arg(long, value_name = "HASH", value_parser = super::sha256)]
    sha256: Option<[u8; 32]>,
}

pub(crate) fn run(args: &Args, places: &Places) -> Result<ExitCode> {
    let reference = &args.reference;
    let name = PathBuf::from(format!("{}.wasm", reference.name()));
    let mut file = absolute(args.output.as_ref().unwrap_or(&name))?;
    if file.is_dir() {
        file.push(name);
    }
    let plugin = Signed::pull(reference, args.sha256, &places.upper_layers()?)?;
    let signer = plugin.signer(args.signer)?;
    let is_other = |old: Vec<u8>| old != plugin.artifact.wasm;
    let replaces = signed::read(&file).is_ok_and(is_other);
    plugin.store(&file)?;
    if replaces {
        log::warn!(
            "this replaced another {}, and any signatures beside it",
            shown(&file)
        );
    }

    let mut out = anstream::stdout();
    writeln!(
        out,
        "{GOOD}Pulled{GOOD:#} {reference} into {}",
        shown(&file)
    )?;
    field(&mut out, "sha256", hex::encode(plugin.sha256))?;
    field(&mut out, "signer", plugin.describe(signer))?;
    Ok(ExitCode::SUCCESS)
}
