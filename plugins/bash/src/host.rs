//! The host's functions, in the form that the interpreter's callbacks and its linker need.

use std::sync::LazyLock;

use hookwall_sdk::runtime::wasm::{EVENT, bindings};
use hookwall_sdk::{FileError, FileKind, Metadata};

pub(crate) fn log(line: &str) {
    EVENT.log(line);
}

pub(crate) fn resolve(path: &str) -> String {
    EVENT.files().resolve(path)
}

pub(crate) fn entries(path: &str) -> Result<Vec<String>, FileError> {
    EVENT.files().entries(path)
}

pub(crate) fn read(path: &str) -> Result<Vec<u8>, FileError> {
    EVENT.files().read(path, 0, u32::MAX)
}

/// With only a `read` grant, reading answers this. That shows no more than the grant allows.
pub(crate) fn stat(path: &str) -> Result<Metadata, FileError> {
    if EVENT.is_granted("stat") || !EVENT.is_granted("read") {
        return EVENT.files().stat(path);
    }
    let (kind, size) = match read(path) {
        Err(FileError::WrongKind) => (FileKind::Folder, 0),
        bytes => (FileKind::File, bytes?.len() as u64),
    };
    Ok(Metadata { kind, size })
}

/// Git's exit code and output, if the host can tell them.
pub(crate) fn git(folder: &str, arguments: &[String]) -> Option<(u8, String)> {
    let output = bindings::hookwall::plugin::git::command(folder, arguments)?;
    Some((output.status, output.stdout))
}

#[allow(unsafe_code, reason = "bashkit finds its clock by this name")]
#[unsafe(no_mangle)]
extern "Rust" fn __bashkit_host_now_micros() -> u64 {
    static NOW: LazyLock<u64> = LazyLock::new(|| EVENT.time_ms().saturating_mul(1000));
    *NOW
}

/// None of the programs that a script is given needs random bytes.
#[allow(unsafe_code, reason = "getrandom finds its source by this name")]
#[unsafe(no_mangle)]
extern "Rust" fn __getrandom_v03_custom(_: *mut u8, _: usize) -> Result<(), getrandom::Error> {
    Err(getrandom::Error::UNSUPPORTED)
}
