//! The SDK inside a guest, where it talks to the host.

use bindings::exports::hookwall::plugin::handler;
pub(crate) use bindings::hookwall::plugin::event;
pub use bindings::hookwall::plugin::shell::analyze;
use bindings::hookwall::plugin::{context, files, git, host, http, rewrite, secrets, state};

use super::Handler;
use crate::{
    Change, Event, EventKind, FileContent, FileError, FileKind, FileStatus, GitError, HttpError,
    Metadata, Occurrence, Repository, Request, Response, ToolKind, Verdict, WriteKind,
};

#[allow(unsafe_code, reason = "generated calls across the component ABI")]
pub mod bindings {
    wit_bindgen::generate!({
        world: "hook",
        pub_export_macro: true,
        with: {
            "hookwall:plugin/event@1.2.0/command": crate::Command,
            "hookwall:plugin/event@1.2.0/search": crate::Search,
            "hookwall:plugin/http@1.2.0/request": crate::Request,
            "hookwall:plugin/http@1.2.0/response": crate::Response,
            "hookwall:plugin/http@1.2.0/http-error": crate::HttpError,
        },
    });
}

// Unlike the standard library's copy, this one uses the initial heap before it grows the memory.
#[cfg(feature = "allocator")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

/// The event, for the bundled Bash interpreter, whose callbacks cannot borrow it.
pub static EVENT: Event = Event(Backend);

pub fn handle(handler: Handler) -> Result<handler::Verdict, String> {
    // Log the panic's message. Otherwise the host would see only a trap.
    std::panic::set_hook(Box::new(|panic| host::log(&panic.to_string())));
    Ok(match handler(&EVENT, host::settings)? {
        Verdict::Pass => handler::Verdict::Pass,
        Verdict::Ask(reason) => handler::Verdict::Ask(reason),
        Verdict::Deny(reason) => handler::Verdict::Deny(reason),
        Verdict::Approve(reason) => handler::Verdict::Approve(reason),
    })
}

#[derive(Debug)]
pub(crate) struct Backend;

impl Backend {
    pub(crate) fn kind(&self) -> EventKind {
        event::kind().as_str().into()
    }

    pub(crate) fn tool_kind(&self) -> Option<ToolKind> {
        event::tool_kind().as_deref().map(Into::into)
    }

    pub(crate) fn new_text(&self, path: &str) -> Option<String> {
        event::new_text(path)
    }

    pub(crate) fn old_text(&self, path: &str) -> Option<String> {
        event::old_text(path)
    }

    pub(crate) fn write_kind(&self, path: &str) -> Option<WriteKind> {
        match event::write_kind(path)?.as_str() {
            "replace" => Some(WriteKind::Replace),
            "edit" => Some(WriteKind::Edit),
            "delete" => Some(WriteKind::Delete),
            _ => None,
        }
    }

    pub(crate) fn log(&self, message: &str) {
        host::log(message);
    }

    pub(crate) fn warn(&self, message: &str) {
        host::warn(message);
    }

    pub(crate) fn is_granted(&self, grant: &str) -> bool {
        host::is_granted(grant)
    }

    pub(crate) fn inform(&self, text: &str) {
        context::inform(text);
    }

    pub(crate) fn set_command(&self, line: &str) {
        rewrite::set_command(line);
    }

    pub(crate) fn set_input(&self, json: &str) {
        rewrite::set_input(json);
    }

    pub(crate) fn set_output(&self, text: &str) {
        rewrite::set_output(text);
    }

    pub(crate) fn get(&self, key: &str) -> Option<Vec<u8>> {
        state::get(key)
    }

    pub(crate) fn set(&self, key: &str, value: &[u8], ttl_ms: Option<u64>) {
        state::set(key, value, ttl_ms);
    }

    pub(crate) fn try_get(&self, key: &str) -> Option<Vec<u8>> {
        state::try_get(key)
    }

    pub(crate) fn try_set(&self, key: &str, value: &[u8], ttl_ms: Option<u64>) -> bool {
        state::try_set(key, value, ttl_ms)
    }

    pub(crate) fn delete(&self, key: &str) {
        state::delete(key);
    }

    pub(crate) fn increment(&self, key: &str, by: i64, ttl_ms: Option<u64>) -> i64 {
        state::increment(key, by, ttl_ms)
    }

    pub(crate) fn resolve(&self, path: &str) -> String {
        files::resolve(path)
    }

    pub(crate) fn stat(&self, path: &str) -> Result<Metadata, FileError> {
        let files::Metadata { kind, size } = files::stat(path).map_err(file_error)?;
        let kind = match kind {
            files::FileKind::File => FileKind::File,
            files::FileKind::Folder => FileKind::Folder,
            files::FileKind::Other => FileKind::Other,
        };
        Ok(Metadata { kind, size })
    }

    pub(crate) fn entries(&self, path: &str) -> Result<Vec<String>, FileError> {
        files::entries(path).map_err(file_error)
    }

    pub(crate) fn read(&self, path: &str, offset: u64, limit: u32) -> Result<Vec<u8>, FileError> {
        files::read(path, offset, limit).map_err(file_error)
    }

    pub(crate) fn modified_ms(&self, path: &str) -> Result<u64, FileError> {
        files::modified_ms(path).map_err(file_error)
    }

    pub(crate) fn text_before(&self, path: &str) -> Result<String, FileError> {
        files::text_before(path).map_err(file_error)
    }

    pub(crate) fn text_after(&self, path: &str) -> Result<String, FileError> {
        files::text_after(path).map_err(file_error)
    }

    pub(crate) fn repository(&self, path: &str) -> Result<Repository, GitError> {
        let info = git::repository(path).map_err(git_error)?;
        Ok(Repository {
            root: info.root,
            branch: info.branch,
            default_branch: info.default_branch,
        })
    }

    pub(crate) fn status(&self, path: &str) -> Result<FileStatus, GitError> {
        git::status(path).map(file_status).map_err(git_error)
    }

    pub(crate) fn changes(&self, path: &str) -> Result<Vec<Change>, GitError> {
        let change = |it: git::Change| Change {
            path: it.path,
            status: file_status(it.status),
        };
        Ok((git::changes(path).map_err(git_error)?.into_iter())
            .map(change)
            .collect())
    }

    pub(crate) fn staged(&self, path: &str) -> Result<Vec<String>, GitError> {
        git::staged(path).map_err(git_error)
    }

    pub(crate) fn staged_diff(&self, path: &str) -> Result<String, GitError> {
        git::staged_diff(path).map_err(git_error)
    }

    pub(crate) fn unique_commits(
        &self,
        path: &str,
        branches: &[String],
        kept: Option<&str>,
    ) -> Result<u32, GitError> {
        git::unique_commits(path, branches, kept).map_err(git_error)
    }

    pub(crate) fn unpushed_commits(&self, path: &str) -> Result<u32, GitError> {
        git::unpushed_commits(path).map_err(git_error)
    }

    pub(crate) fn find_secrets(&self, text: &str) -> Vec<Occurrence> {
        let occurrence = |it: secrets::Occurrence| Occurrence {
            at: it.start as usize..it.end as usize,
            name: it.name,
        };
        secrets::find(text).into_iter().map(occurrence).collect()
    }

    pub(crate) fn secret_variables(&self) -> Vec<String> {
        secrets::variables()
    }

    pub(crate) fn inspect(&self, path: &str) -> Result<FileContent, FileError> {
        secrets::inspect(path).map(file_content).map_err(file_error)
    }

    pub(crate) fn inspect_lines(
        &self,
        path: &str,
        words: &[String],
    ) -> Result<FileContent, FileError> {
        let content = secrets::inspect_lines(path, words);
        content.map(file_content).map_err(file_error)
    }

    pub(crate) fn send(&self, request: Request) -> Result<Response, HttpError> {
        http::send(&request)
    }
}

fn file_content(content: secrets::FileContent) -> FileContent {
    match content {
        secrets::FileContent::Secret => FileContent::Secret,
        secrets::FileContent::Harmless => FileContent::Harmless,
        secrets::FileContent::Unknown => FileContent::Unknown,
    }
}

fn file_error(error: files::FileError) -> FileError {
    match error {
        files::FileError::NotFound => FileError::NotFound,
        files::FileError::WrongKind => FileError::WrongKind,
        files::FileError::Unreadable => FileError::Unreadable,
    }
}

fn git_error(error: git::GitError) -> GitError {
    match error {
        git::GitError::NoRepository => GitError::NoRepository,
        git::GitError::NotFound => GitError::NotFound,
        git::GitError::Unreadable => GitError::Unreadable,
        git::GitError::TooLarge => GitError::TooLarge,
    }
}

fn file_status(status: git::FileStatus) -> FileStatus {
    match status {
        git::FileStatus::Committed => FileStatus::Committed,
        git::FileStatus::Modified => FileStatus::Modified,
        git::FileStatus::Deleted => FileStatus::Deleted,
        git::FileStatus::Untracked => FileStatus::Untracked,
        git::FileStatus::Ignored => FileStatus::Ignored,
    }
}
