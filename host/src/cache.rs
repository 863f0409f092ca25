//! Compiled components on disk, so that a short-lived host only maps them.
//!
//! An entry is native code that runs outside the sandbox. So it is used only
//! from a private folder, and only if it is whole. It is wasmtime's artifact,
//! followed by a CRC-32 of the entry's name and that artifact. Any trouble here
//! costs a compilation and changes no decision.

use std::fs::{self, DirBuilder, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use tempfile::NamedTempFile;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::load::without_blocking;

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The compiled form of `wasm`, whose hash is `sha256`.
    pub(crate) fn component(
        &self,
        engine: &Engine,
        wasm: &[u8],
        sha256: &str,
    ) -> wasmtime::Result<Component> {
        let mut target = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut target);
        let name = format!("{sha256}-{:016x}.cwasm", target.finish());
        let folder = self.folder.display();

        match self.get(engine, &name) {
            Ok(component) => return Ok(component),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => log::warn!("cannot use the compiled plugin in {folder}: {error}"),
        }
        let component = Component::from_binary(engine, wasm)?;
        if let Err(error) = self.put(&name, &component) {
            log::warn!("cannot keep the compiled plugin in {folder}: {error}");
        }
        Ok(component)
    }

    #[allow(unsafe_code, reason = "wasmtime cannot verify native code")]
    fn get(&self, engine: &Engine, name: &str) -> io::Result<Component> {
        check_private(&fs::metadata(&self.folder)?)?;
        let path = self.folder.join(name);
        let file = without_blocking().read(true).open(&path)?;
        let metadata = file.metadata()?;
        check_private(&metadata)?;

        let mut stored = [0; 4];
        let mut artifact = BufReader::with_capacity(32 << 10, file)
            .take(metadata.len().saturating_sub(stored.len() as u64));
        let mut checksum = checksum_of(name);
        while let chunk @ [_, ..] = artifact.fill_buf()? {
            let length = chunk.len();
            checksum.update(chunk);
            artifact.consume(length);
        }
        artifact.into_inner().read_exact(&mut stored)?;
        if stored != checksum.finalize().to_le_bytes() {
            return Err(io::Error::other("it is damaged"));
        }

        // SAFETY: only this user can have written the file, and the checksum shows
        // that it is what `put` stored under this name: wasmtime's own output for
        // this component and engine. `put` replaces entries by renaming, so the
        // mapped bytes never change.
        unsafe { Component::deserialize_file(engine, &path) }.map_err(io::Error::other)
    }

    fn put(&self, name: &str, component: &Component) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        check_private(&fs::metadata(&self.folder)?)?;
        let artifact = component.serialize().map_err(io::Error::other)?;
        let mut checksum = checksum_of(name);
        checksum.update(&artifact);

        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(&artifact)?;
        file.write_all(&checksum.finalize().to_le_bytes())?;
        file.persist(self.folder.join(name))?;
        Ok(())
    }
}

/// Starting from the name catches one entry copied over another.
fn checksum_of(name: &str) -> crc32fast::Hasher {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(name.as_bytes());
    checksum
}

fn check_private(metadata: &Metadata) -> io::Result<()> {
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other(
            "another user can write there; delete the folder",
        ));
    }
    Ok(())
}
