//! From a plugin's source to a component that is ready to instantiate.

use std::borrow::Cow;
use std::fs::OpenOptions;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use hookwall_core::text::clean;
use rustix::fs::OFlags;
use sha2::{Digest, Sha256};
use wasmparser::Parser;

use crate::cache::Cache;
use crate::sandbox::{Program, Sandbox};
use crate::{Manifest, Plugin, Source, bundled};

/// A plugin that is ready to run.
#[non_exhaustive]
pub struct Loaded {
    /// The SHA-256 of its component, in hexadecimal.
    pub sha256: String,
    /// What it says about itself, if anything.
    pub manifest: Option<Manifest>,
    pub(crate) program: Program,
}

/// Why a plugin cannot run. Each call of it is then a `load` failure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem}")]
pub struct LoadError {
    problem: Problem,
    detail: Option<String>,
}

impl LoadError {
    /// What the parser, compiler or linker said, which may quote the component.
    pub fn detail(&self) -> Option<&str> {
        self.detail.as_deref()
    }
}

/// Each message starts with the plugin's source.
#[derive(Clone, Debug, thiserror::Error)]
enum Problem {
    #[error("{0} does not exist")]
    Missing(Box<Source>),
    #[error("{0} cannot be read ({1})")]
    Unreadable(Box<Source>, io::ErrorKind),
    #[error("{0} is not a regular file")]
    NotAFile(Box<Source>),
    #[error("{0} is larger than the limit of {1} MiB (`component-mib`)")]
    TooLarge(Box<Source>, u64),
    #[error("{0} has changed: its hash is {1}, which is not the pinned `sha256`")]
    Changed(Box<Source>, String),
    #[error("{0} is a core module; `wasm-tools component new` makes a component of it")]
    CoreModule(Box<Source>),
    #[error("{0} is not a valid WebAssembly component (`hookwall list` says why)")]
    Invalid(Box<Source>),
    #[error("{0} does not fit the interface hookwall:plugin@1 (`hookwall list` says why)")]
    WrongWorld(Box<Source>),
    #[error("{0} has no setting `{1}` (`hookwall list` names the nearest)")]
    UnknownSetting(Box<Source>, String),
}

impl Problem {
    fn because(self, detail: impl std::fmt::Display) -> LoadError {
        LoadError {
            problem: self,
            detail: Some(clean(&format!("{detail:#}"))),
        }
    }
}

impl From<Problem> for LoadError {
    fn from(problem: Problem) -> Self {
        let detail = None;
        Self { problem, detail }
    }
}

pub(crate) struct Loader {
    pub(crate) cache: Option<Cache>,
    pub(crate) component_mib: u64,
}

impl Loader {
    pub(crate) fn load(&self, sandbox: &Sandbox, plugin: &Plugin) -> Result<Loaded, LoadError> {
        let source = || Box::new(plugin.source.clone());
        let wasm = self.read(&plugin.source)?;

        // Nothing parses a component before its hash is checked.
        let digest: [u8; 32] = Sha256::digest(&wasm).into();
        let sha256 = hex::encode(digest);
        if plugin.sha256.is_some_and(|pinned| pinned != digest) {
            return Err(Problem::Changed(source(), sha256).into());
        }
        if Parser::is_core_wasm(&wasm) {
            return Err(Problem::CoreModule(source()).into());
        }

        let manifest =
            Manifest::read(&wasm).map_err(|why| Problem::Invalid(source()).because(why))?;
        if let Some(manifest) = &manifest {
            for key in plugin.settings.keys() {
                (manifest.check_setting(key))
                    .map_err(|why| Problem::UnknownSetting(source(), clean(key)).because(why))?;
            }
        }

        let component = match &self.cache {
            Some(cache) => cache.component(sandbox.engine(), &wasm, &sha256),
            None => wasmtime::component::Component::from_binary(sandbox.engine(), &wasm),
        };
        let component = component.map_err(|why| Problem::Invalid(source()).because(why))?;
        let program =
            (sandbox.link(&component)).map_err(|why| Problem::WrongWorld(source()).because(why))?;
        Ok(Loaded {
            sha256,
            manifest,
            program,
        })
    }

    fn read<'a>(&self, source: &'a Source) -> Result<Cow<'a, [u8]>, Problem> {
        let boxed = || Box::new(source.clone());
        let limit = self.component_mib.saturating_mul(1 << 20);
        let wasm: Cow<[u8]> = match source {
            Source::Bytes(bytes) => Cow::Borrowed(bytes),
            Source::Builtin(name) => Cow::Borrowed(
                bundled::find(name)
                    .ok_or_else(|| Problem::Missing(boxed()))?
                    .wasm,
            ),
            Source::File(path) => match read_file(path, limit.saturating_add(1)) {
                Ok(Some(bytes)) => Cow::Owned(bytes),
                Ok(None) => return Err(Problem::NotAFile(boxed())),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Err(Problem::Missing(boxed()));
                }
                Err(error) => return Err(Problem::Unreadable(boxed(), error.kind())),
            },
        };
        if wasm.len() as u64 > limit {
            return Err(Problem::TooLarge(boxed(), self.component_mib));
        }
        Ok(wasm)
    }
}

/// Up to `limit` bytes of a regular file, or `None` for anything else.
fn read_file(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let file = without_blocking().read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Opening a FIFO would otherwise park the thread for good.
pub(crate) fn without_blocking() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    options
}
