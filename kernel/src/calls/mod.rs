//! Host calls: all that a plugin can ask for outside its event, and the grant check on each.
//!
//! A guest's import makes a [`HostRequest`]. A [`Session`] meters it, and hands it to a
//! [`HostCalls`]. That is usually a [`World`], which checks the grant before it uses its state
//! store, disk, repositories, secrets or HTTP client. No Wasm is in here.

mod bytes;
mod caller;
mod files;
mod git;
mod http;
mod request;
mod secrets;
mod session;
mod state;
mod world;

pub use bytes::Bytes;
pub use caller::{Caller, MAX_TRAFFIC, TOO_MUCH_TRAFFIC};
pub use files::{FileError, FileKind, FileResult, FileSystem, Files, Metadata, ResolvedPath};
pub use git::{Change, FileStatus, Git, GitError, GitResult, Repository};
pub use http::{CheckedRequest, HttpClient, HttpError, HttpRequest, HttpResponse, HttpResult};
pub use request::{HostCall, HostCalls, HostRequest, HostResponse, Output, ShellAnalysis};
pub use secrets::{FileContent, Occurrence, Secrets};
pub use session::Session;
pub use state::{Account, StateStore, StoreError};
pub use world::World;
