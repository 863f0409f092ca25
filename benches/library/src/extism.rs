//! Extism through its C interface, so that no other language's overhead counts against it.

#![allow(unsafe_code, reason = "a C library")]

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr;

use libloading::Library;
use wasmtime::{Result, ensure};

type Handle = *mut c_void;
type Error = *mut *mut c_char;
type Compile = unsafe extern "C" fn(*const u8, u64, Handle, u64, bool, Error) -> Handle;

/// One compiled plugin. It is never freed, since the process is short.
pub(crate) struct Extism {
    compiled: Handle,
    new: unsafe extern "C" fn(Handle, Error) -> Handle,
    call: unsafe extern "C" fn(Handle, *const c_char, *const u8, u64) -> i32,
    output_length: unsafe extern "C" fn(Handle) -> u64,
    free: unsafe extern "C" fn(Handle),
}

pub(crate) struct Instance<'a>(&'a Extism, Handle);

impl Extism {
    pub(crate) fn new(library: &Path, wasm: &[u8]) -> Result<Self> {
        let (none, length) = (ptr::null_mut(), wasm.len() as u64);
        // SAFETY: the types are those of `extism.h`, and the library stays loaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(library)?));
            let compile = library.get::<Compile>("extism_compiled_plugin_new")?;
            let compiled = compile(wasm.as_ptr(), length, none, 0, false, ptr::null_mut());
            ensure!(!compiled.is_null(), "Extism cannot compile the plugin");
            Ok(Self {
                compiled,
                new: *library.get("extism_plugin_new_from_compiled")?,
                call: *library.get("extism_plugin_call")?,
                output_length: *library.get("extism_plugin_output_length")?,
                free: *library.get("extism_plugin_free")?,
            })
        }
    }

    pub(crate) fn instantiate(&self) -> Result<Instance<'_>> {
        // SAFETY: `compiled` is live, and the place for an error may be null.
        let plugin = unsafe { (self.new)(self.compiled, ptr::null_mut()) };
        ensure!(!plugin.is_null(), "Extism cannot instantiate the plugin");
        Ok(Instance(self, plugin))
    }
}

impl Instance<'_> {
    pub(crate) fn passes(&mut self, line: &str) -> Result<bool> {
        let Self(extism, plugin) = *self;
        // SAFETY: `plugin` is live, and Extism copies `line` before it returns.
        unsafe {
            let status = (extism.call)(plugin, c"guard".as_ptr(), line.as_ptr(), line.len() as u64);
            ensure!(status == 0, "Extism's call failed");
            Ok((extism.output_length)(plugin) == 0)
        }
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        // SAFETY: the plugin is live, and is not used again.
        unsafe { (self.0.free)(self.1) }
    }
}
