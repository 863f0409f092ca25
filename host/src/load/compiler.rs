//! Compiles a component, here or in a child process, and fills the cache.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use signal_hook::consts::{SIGABRT, SIGBUS, SIGSEGV};
use wasmtime::component::Component;

use super::cache::{Cache, Key};
use super::worker::{self, Order};
use crate::sandbox::Sandbox;

pub(super) struct Compiler {
    pub(super) cache: Option<Cache>,
    /// The program that compiles. Without one, the limits below are not enforced.
    pub(super) child: Option<PathBuf>,
    pub(super) time: Duration,
    pub(super) memory_mib: u64,
}

pub(super) enum CompileError {
    Invalid(String),
    Slow,
    Large,
    /// No fault of the component's.
    Interrupted(String),
}

impl From<io::Error> for CompileError {
    fn from(error: io::Error) -> Self {
        Self::Interrupted(error.to_string())
    }
}

impl Compiler {
    pub(super) fn compile(
        &self,
        sandbox: &Sandbox,
        key: &Key,
        wasm: &[u8],
    ) -> Result<Component, CompileError> {
        let cache = self.cache.as_ref();
        let lock = cache.and_then(|cache| cache.lock(key, self.time));
        if let Some(Ok(Some(component))) = cache.map(|cache| cache.get(sandbox, key)) {
            return Ok(component);
        }
        match &self.child {
            Some(program) => self.in_child(program, sandbox, key, wasm, lock),
            None => self.in_process(sandbox, key, wasm),
        }
    }

    #[allow(unsafe_code, reason = "wasmtime cannot verify native code")]
    fn in_process(
        &self,
        sandbox: &Sandbox,
        key: &Key,
        wasm: &[u8],
    ) -> Result<Component, CompileError> {
        let artifact = (sandbox.engine().precompile_component(wasm))
            .map_err(|why| CompileError::Invalid(format!("{why:#}")))?;
        // SAFETY: these bytes are wasmtime's own output, from the line above.
        let component = sandbox.load(|engine| unsafe { Component::deserialize(engine, &artifact) });
        if let Some(cache) = &self.cache
            && let Err(error) = cache.put(key, &key.seal(artifact))
        {
            log::warn!("cannot keep the compiled plugin in {cache}: {error}");
        }
        component.map_err(|why| CompileError::Interrupted(format!("{why:#}")))
    }

    #[allow(unsafe_code, reason = "wasmtime cannot verify native code")]
    fn in_child(
        &self,
        program: &Path,
        sandbox: &Sandbox,
        key: &Key,
        wasm: &[u8],
        lock: Option<File>,
    ) -> Result<Component, CompileError> {
        let order = Order {
            time: self.time,
            memory_mib: self.memory_mib,
            layout: sandbox.layout(),
            cache: self.cache.as_ref().map(|cache| cache.folder().into()),
        };
        let is_marked = |mark: String| {
            self.cache
                .as_ref()
                .is_some_and(|cache| cache.is_marked(key, &mark))
        };
        if is_marked(order.slow_mark()) {
            return Err(CompileError::Slow);
        }
        if is_marked(order.large_mark()) {
            return Err(CompileError::Large);
        }

        let Output { status, stdout, .. } = run(program, &order, wasm, lock.as_ref())?;
        match (status.code(), status.signal()) {
            (Some(0), _) => {}
            (Some(worker::INVALID), _) => {
                return Err(CompileError::Invalid(
                    String::from_utf8_lossy(&stdout).into(),
                ));
            }
            (Some(worker::SLOW), _) => return Err(CompileError::Slow),
            // A failed allocation aborts, so the child cannot leave this mark itself.
            (Some(worker::LARGE), _) | (_, Some(SIGABRT | SIGSEGV | SIGBUS)) => {
                self.cache
                    .iter()
                    .for_each(|cache| cache.mark(key, &order.large_mark()));
                return Err(CompileError::Large);
            }
            _ => {
                return Err(CompileError::Interrupted(format!(
                    "{}: {status}",
                    program.display()
                )));
            }
        }
        key.verify(stdout.as_slice(), stdout.len() as u64)
            .map_err(|why| {
                CompileError::Interrupted(format!("the output of {}: {why}", program.display()))
            })?;
        if let Some(cache) = self.cache.as_ref().filter(|cache| !cache.has(key)) {
            log::warn!(
                "cannot keep the compiled plugin in {cache}; is it full, read-only or shared?"
            );
        }
        // SAFETY: the bytes come through a private pipe from the program that the
        // embedder chose, and the checksum shows that they are wasmtime's own
        // output for this component and engine.
        let component = sandbox.load(|engine| unsafe { Component::deserialize(engine, &stdout) });
        component.map_err(|why| CompileError::Interrupted(format!("{why:#}")))
    }
}

fn run(program: &Path, order: &Order, wasm: &[u8], lock: Option<&File>) -> io::Result<Output> {
    // Each such child would start another, without end.
    if worker::is_asked() {
        return Err(io::Error::other(
            "this program must call `compile_if_asked` first",
        ));
    }
    let mut child = Command::new(program)
        .args(order.arguments())
        .env_clear()
        // So that it outlives a hook that is killed with its group.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        // The lock then lasts as long as the child does. An agent would wait for our own stderr to close.
        .stderr(
            lock.map(File::try_clone)
                .transpose()?
                .map_or_else(Stdio::null, Stdio::from),
        )
        .spawn()
        .map_err(|error| io::Error::other(format!("{}: {error}", program.display())))?;
    if let Some(mut stdin) = child.stdin.take() {
        // If it has ended already, its status says why.
        _ = stdin.write_all(wasm);
    }
    child.wait_with_output()
}
