//! Tells a script's language.

use std::path::Path;

use hookwall_platform::fs::read_file;

/// A `#!` line is no longer than this.
const HEAD_BYTES: u64 = 256;

/// A language whose hook scripts can run in the sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Language {
    Bash,
    Python,
    JavaScript,
}

impl Language {
    /// By the file's extension, or else by its `#!` line. A `.wasm` file is not opened.
    pub fn of_file(file: &Path) -> Option<Self> {
        let by_line = || Self::of_first_line(&read_file(file, HEAD_BYTES).ok()?);
        let is_component = file.extension().is_some_and(|it| it == "wasm");
        Self::of_name(file).or_else(|| (!is_component).then(by_line)?)
    }

    /// By the extension alone.
    pub fn of_name(file: &Path) -> Option<Self> {
        Some(match file.extension()?.to_str()? {
            "sh" | "bash" => Self::Bash,
            "py" => Self::Python,
            "js" | "cjs" | "mjs" | "ts" | "cts" | "mts" => Self::JavaScript,
            _ => return None,
        })
    }

    /// The language of the interpreter that the `#!` line of `text` names.
    pub fn of_first_line(text: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(text.split(|byte| *byte == b'\n').next()?);
        let line = text.trim_start_matches('\u{feff}').strip_prefix("#!")?;
        line.split_whitespace().find_map(Self::of_program)
    }

    /// The language of the interpreter with this name or path.
    pub fn of_program(program: &str) -> Option<Self> {
        let name = program.rsplit('/').next()?;
        Some(
            match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
                "bash" | "sh" => Self::Bash,
                "python" | "uv" => Self::Python,
                "node" => Self::JavaScript,
                _ => return None,
            },
        )
    }
}
