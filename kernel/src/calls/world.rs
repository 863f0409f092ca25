//! Sends each request through the check of its grant.

use std::sync::Arc;

use super::bytes::Bytes;
use super::caller::Caller;
use super::files::{Access, Files};
use super::git::{self, Git};
use super::http::{self, HttpClient};
use super::request::{HostCalls, HostRequest, HostResponse};
use super::secrets::Secrets;
use super::state::{self, StateStore};
use crate::error::PluginError;
use crate::grants::Grant;
use crate::input::SymlinkResolver;
use crate::seed::Seed;

/// Everything outside the event: this machine, a remote caller's machine, or a mock.
///
/// Its parts check no grants. A plugin reaches them only through [`HostCalls::call`], which does.
pub struct World {
    /// Holds the plugins' state.
    pub state: Box<dyn StateStore>,
    /// The files of the machine that events come from.
    pub files: Files,
    /// The repositories on that machine.
    pub git: Box<dyn Git>,
    /// The secrets on that machine.
    pub secrets: Box<dyn Secrets>,
    /// Finds the aliases of the paths in an event.
    pub symlinks: Arc<dyn SymlinkResolver>,
    /// Sends the plugins' requests.
    pub http: Arc<dyn HttpClient>,
    /// Makes random bytes the same in every call. Only a mock has one.
    pub fixed_seed: Option<u64>,
}

impl HostCalls for World {
    fn call(&self, request: &HostRequest, caller: Caller) -> Result<HostResponse, PluginError> {
        let (store, files, git) = (&self.state, &self.files, &*self.git);
        let secrets = || caller.spec.require(Grant::Secrets).map(|()| &self.secrets);
        Ok(match request {
            HostRequest::Get { key } => {
                let value = state::operate(caller, key, |account| store.get(account, key))?;
                HostResponse::Get(value.map(Bytes))
            }
            HostRequest::Set { key, value, ttl_ms } => {
                HostResponse::Set(state::operate(caller, key, |account| {
                    store.set(account, key, &value.0, *ttl_ms)
                })?)
            }
            HostRequest::Delete { key } => {
                HostResponse::Delete(state::operate(caller, key, |it| store.delete(it, key))?)
            }
            HostRequest::Increment { key, by, ttl_ms } => {
                HostResponse::Increment(state::operate(caller, key, |account| {
                    store.increment(account, key, *by, *ttl_ms)
                })?)
            }
            HostRequest::Resolve { path } => HostResponse::Resolve(files.resolve(&caller, path)?),
            HostRequest::Stat { path } => HostResponse::Stat(files.stat(&caller, path)?),
            HostRequest::Entries { path } => HostResponse::Entries(files.entries(&caller, path)?),
            HostRequest::Modified { path } => {
                HostResponse::Modified(files.modified_ms(&caller, path)?)
            }
            HostRequest::Read {
                path,
                offset,
                limit,
            } => HostResponse::Read(files.read(&caller, path, *offset, *limit)?.map(Bytes)),
            HostRequest::Send(request) => {
                HostResponse::Send(http::send(&*self.http, &caller, request)?)
            }
            HostRequest::Repository { path } => {
                let question = |path: &_, time| git.repository(path, time);
                HostResponse::Repository(git::ask(files, &caller, path, Access::Stat, question)?)
            }
            HostRequest::Status { path } => {
                let question = |path: &_, time| git::status(git, path, time);
                HostResponse::Status(git::ask(files, &caller, path, Access::Stat, question)?)
            }
            HostRequest::Changes { path } => {
                let question = |path: &_, time| git.changes(path, time);
                HostResponse::Changes(git::ask(files, &caller, path, Access::Stat, question)?)
            }
            HostRequest::Staged { path } => {
                let question = |path: &_, time| git.staged(path, time);
                HostResponse::Staged(git::ask(files, &caller, path, Access::Stat, question)?)
            }
            HostRequest::StagedDiff { path } => {
                let question = |path: &_, time| git::staged_diff(git, files, &caller, path, time);
                HostResponse::StagedDiff(git::ask(files, &caller, path, Access::Read, question)?)
            }
            HostRequest::UniqueCommits {
                path,
                branches,
                kept,
            } => {
                let question =
                    |path: &_, time| git.unique_commits(path, branches, kept.as_deref(), time);
                HostResponse::UniqueCommits(git::ask(files, &caller, path, Access::Stat, question)?)
            }
            HostRequest::UnpushedCommits { path } => {
                let question = |path: &_, time| git.unpushed_commits(path, time);
                HostResponse::UnpushedCommits(git::ask(
                    files,
                    &caller,
                    path,
                    Access::Stat,
                    question,
                )?)
            }
            HostRequest::FindSecrets { text } => {
                HostResponse::FindSecrets(secrets()?.find(caller.event, text))
            }
            HostRequest::SecretVariables {} => {
                HostResponse::SecretVariables(secrets()?.variables())
            }
            HostRequest::Inspect { path } => {
                let (secrets, file) = (
                    secrets()?,
                    files.check_to_open(&caller, path, Access::Stat)?,
                );
                HostResponse::Inspect(file.and_then(|(_, it)| secrets.inspect(caller.event, &it)))
            }
            // Asking word by word would spell a secret out, so this takes the grant to read it.
            HostRequest::InspectLines { path, words } => {
                let secrets = secrets()?;
                let file = files.check_to_open(&caller, path, Access::Read)?;
                let inspect = |(_, it)| secrets.inspect_lines(caller.event, &it, words);
                HostResponse::InspectLines(file.and_then(inspect))
            }
            // The analysis is a guest itself, so whoever runs plugins answers this before we see it.
            HostRequest::Analyze {} => {
                return Err(PluginError::Unavailable("the shell analysis".into()));
            }
            // The same goes for these. No grant lets a plugin start a program.
            HostRequest::GitCommand { .. } | HostRequest::RunProcess { .. } => {
                return Err(PluginError::Misuse("tried to start a program"));
            }
        })
    }

    fn seed(&self) -> Seed {
        self.fixed_seed.map_or_else(Seed::random, Seed::Fixed)
    }
}
