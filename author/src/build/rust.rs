//! Rust: cargo makes a module, and wit-component a component of that.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use wasmparser::{Parser, Payload};
use wit_component::ComponentEncoder;

use super::tool::Program;
use crate::Language;

const TARGET: &str = "wasm32-unknown-unknown";
const RUSTUP: &str = "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y -t wasm32-unknown-unknown";
const CARGO: Program = Program {
    name: "cargo",
    install: [RUSTUP; 2],
};
const RUSTC: Program = Program {
    name: "rustc",
    ..CARGO
};
const STANDARD_LIBRARY: Program = Program {
    install: ["rustup target add wasm32-unknown-unknown"; 2],
    ..RUSTC
};

/// One of cargo's messages.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub(super) fn build(folder: &Path, home: Option<&Path>) -> Result<Vec<u8>> {
    let manifest = folder.join("Cargo.toml");
    if fs::read_to_string(&manifest)?.contains("\"sdk/hookwall-") {
        Language::Rust.supply_sdk(folder)?;
    }
    let mut rustc = RUSTC.command();
    rustc.args(["--print", "target-libdir", "--target", TARGET]);
    let libraries = String::from_utf8(RUSTC.run(rustc.current_dir(folder))?)?;
    if !Path::new(libraries.trim_end()).exists() {
        return Err(STANDARD_LIBRARY.missing(&format!("Rust's {TARGET} target is not installed")));
    }

    // With an allocator that uses it, an ordinary call never has to grow its memory.
    let mut flags = vec!["-Clink-arg=--initial-heap=262144".to_owned()];
    // The author's user name would otherwise ship in every dependency's panic messages.
    flags.extend(home.map(|home| format!("--remap-path-prefix={}=~", home.display())));
    let mut cargo = CARGO.command();
    cargo.args(["build", "--release", "--lib", "--target", TARGET]);
    cargo.args(["--message-format", "json-render-diagnostics", "--config"]);
    cargo.arg(format!("target.{TARGET}.rustflags={}", json!(flags)));
    let messages = CARGO.run(cargo.current_dir(folder).stderr(Stdio::inherit()))?;

    let module = (messages.split(|&byte| byte == b'\n'))
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .filter(|artifact| artifact.manifest_path == manifest)
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|ending| ending == "wasm"))
        .context("cargo made no Wasm; set `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml")?;
    let module = fs::read(module)?;
    ensure!(
        has_handler(&module),
        "the crate has no function with `#[plugin]`"
    );
    let encode = || {
        ComponentEncoder::default()
            .validate(true)
            .module(&module)?
            .encode()
    };
    encode()
        .context("a dependency needs more than the sandbox has, as one that uses wasm-bindgen does")
}

fn has_handler(module: &[u8]) -> bool {
    Parser::new(0)
        .parse_all(module)
        .any(|payload| match payload {
            Ok(Payload::ExportSection(exports)) => (exports.into_iter().flatten())
                .any(|export| export.name.starts_with("hookwall:plugin/handler")),
            _ => false,
        })
}
