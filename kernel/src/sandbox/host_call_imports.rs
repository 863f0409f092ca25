//! The imports that reach outside the event. Each only makes a [`HostRequest`] of its arguments.

use hookwall_core::{EventKind, path};
use wasmtime::component::Linker;
use wasmtime::{Result, StoreContextMut, bail};

use super::bindings::hookwall::plugin as wit;
use super::guest::Guest;
use crate::calls::{
    Bytes, Change, FileContent, FileError, FileKind, FileStatus, GitError, HostRequest,
    HostResponse, HttpError, HttpRequest, HttpResponse, Metadata, Occurrence, Repository,
};

/// Makes the request of this name, and unwraps the response of the same name.
macro_rules! call {
    ($guest:expr, $name:ident $fields:tt) => {
        match $guest.call(HostRequest::$name $fields)? {
            HostResponse::$name(response) => response,
            _ => bail!("the host answered another request"),
        }
    };
}

impl wit::state::Host for Guest {
    fn get(&mut self, key: String) -> Result<Option<Vec<u8>>> {
        Ok(call!(self, Get { key }).map(|value| value.0))
    }

    fn set(&mut self, key: String, value: Vec<u8>, ttl_ms: Option<u64>) -> Result<()> {
        let value = Bytes(value);
        call!(self, Set { key, value, ttl_ms });
        Ok(())
    }

    fn delete(&mut self, key: String) -> Result<()> {
        call!(self, Delete { key });
        Ok(())
    }

    fn increment(&mut self, key: String, by: i64, ttl_ms: Option<u64>) -> Result<i64> {
        Ok(call!(self, Increment { key, by, ttl_ms }))
    }

    fn try_get(&mut self, key: String) -> Result<Option<Vec<u8>>> {
        Ok(self.unless_store_fails(|guest| guest.get(key))?.flatten())
    }

    fn try_set(&mut self, key: String, value: Vec<u8>, ttl_ms: Option<u64>) -> Result<bool> {
        Ok(self
            .unless_store_fails(|guest| guest.set(key, value, ttl_ms))?
            .is_some())
    }
}

type FileResult<T> = Result<Result<T, wit::files::FileError>>;

impl wit::files::Host for Guest {
    fn resolve(&mut self, path: String) -> Result<String> {
        Ok(call!(self, Resolve { path }))
    }

    fn stat(&mut self, path: String) -> FileResult<wit::files::Metadata> {
        let metadata = call!(self, Stat { path });
        Ok(metadata.map(Into::into).map_err(Into::into))
    }

    fn entries(&mut self, path: String) -> FileResult<Vec<String>> {
        Ok(call!(self, Entries { path }).map_err(Into::into))
    }

    fn read(&mut self, path: String, offset: u64, limit: u32) -> FileResult<Vec<u8>> {
        let bytes = call!(
            self,
            Read {
                path,
                offset,
                limit
            }
        );
        Ok(bytes.map(|bytes| bytes.0).map_err(Into::into))
    }

    fn modified_ms(&mut self, path: String) -> FileResult<u64> {
        Ok(call!(self, Modified { path }).map_err(Into::into))
    }

    fn text_before(&mut self, path: String) -> FileResult<String> {
        let (path, text) = self.text_on_disk(&path)?;
        let has_run = self.input.event.kind == EventKind::PostToolUse;
        Ok(
            match has_run && self.input.writes_to(&path).next().is_some() {
                true => Err(wit::files::FileError::Unreadable),
                false => text,
            },
        )
    }

    fn text_after(&mut self, path: String) -> FileResult<String> {
        use wit::files::FileError::{NotFound, Unreadable};

        let (path, text) = self.text_on_disk(&path)?;
        let before = match text {
            _ if self.input.event.kind == EventKind::PostToolUse => return Ok(text),
            // The path may be another name for one that is written.
            _ if self.input.writes_only_others(&path) => return Ok(Err(Unreadable)),
            Ok(text) => Some(text),
            Err(NotFound) => None,
            Err(error) => return Ok(Err(error)),
        };
        let after = (self.input.writes_to(&path)).try_fold(before, |text, write| write.apply(text));
        Ok(after.map_or(Err(Unreadable), |text| text.ok_or(NotFound)))
    }
}

impl Guest {
    /// `path` as the event's writes name it, and the file's text.
    fn text_on_disk(
        &mut self,
        path: &str,
    ) -> Result<(String, Result<String, wit::files::FileError>)> {
        let bytes = wit::files::Host::read(self, path.into(), 0, u32::MAX)?;
        let event = &self.input.event;
        let path = path::normalize(&path::absolute(path, &event.cwd, &event.home_dir)?);
        Ok((
            path,
            bytes.map(|it| String::from_utf8_lossy(&it).into_owned()),
        ))
    }
}

type GitResult<T> = Result<Result<T, wit::git::GitError>>;

/// Defines the one import outside the WIT, with which the bundled supervisor has a native guard run.
pub(super) fn add_process_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    let run = |mut store: StoreContextMut<Guest>, (stdin,): (String,)| {
        let output = call!(store.data_mut(), RunProcess { stdin });
        Ok(((output.status, output.stdout, output.stderr),))
    };
    linker
        .instance("hookwall:supervisor/process")?
        .func_wrap("run", run)
}

impl wit::git::Host for Guest {
    fn command(
        &mut self,
        path: String,
        arguments: Vec<String>,
    ) -> Result<Option<wit::git::CommandOutput>> {
        let output = call!(self, GitCommand { path, arguments });
        Ok(output.map(|it| wit::git::CommandOutput {
            status: it.status,
            stdout: it.stdout,
        }))
    }

    fn repository(&mut self, path: String) -> GitResult<wit::git::RepositoryInfo> {
        Ok(call!(self, Repository { path })
            .map(Into::into)
            .map_err(Into::into))
    }

    fn status(&mut self, path: String) -> GitResult<wit::git::FileStatus> {
        Ok(call!(self, Status { path })
            .map(Into::into)
            .map_err(Into::into))
    }

    fn changes(&mut self, path: String) -> GitResult<Vec<wit::git::Change>> {
        let changes = call!(self, Changes { path }).map_err(Into::into);
        Ok(changes.map(|all| all.into_iter().map(Into::into).collect()))
    }

    fn staged(&mut self, path: String) -> GitResult<Vec<String>> {
        Ok(call!(self, Staged { path }).map_err(Into::into))
    }

    fn staged_diff(&mut self, path: String) -> GitResult<String> {
        Ok(call!(self, StagedDiff { path }).map_err(Into::into))
    }

    fn unique_commits(
        &mut self,
        path: String,
        branches: Vec<String>,
        kept: Option<String>,
    ) -> GitResult<u32> {
        Ok(call!(
            self,
            UniqueCommits {
                path,
                branches,
                kept
            }
        )
        .map_err(Into::into))
    }

    fn unpushed_commits(&mut self, path: String) -> GitResult<u32> {
        Ok(call!(self, UnpushedCommits { path }).map_err(Into::into))
    }
}

impl wit::secrets::Host for Guest {
    fn find(&mut self, text: String) -> Result<Vec<wit::secrets::Occurrence>> {
        Ok(call!(self, FindSecrets { text })
            .into_iter()
            .map(Into::into)
            .collect())
    }

    fn variables(&mut self) -> Result<Vec<String>> {
        Ok(call!(self, SecretVariables {}))
    }

    fn inspect(&mut self, path: String) -> FileResult<wit::secrets::FileContent> {
        Ok(call!(self, Inspect { path })
            .map(Into::into)
            .map_err(Into::into))
    }

    fn inspect_lines(
        &mut self,
        path: String,
        words: Vec<String>,
    ) -> FileResult<wit::secrets::FileContent> {
        let content = call!(self, InspectLines { path, words });
        Ok(content.map(Into::into).map_err(Into::into))
    }
}

impl wit::shell::Host for Guest {
    fn analyze(&mut self) -> Result<String> {
        let analysis = call!(self, Analyze {});
        self.analysis_fuel = analysis.fuel;
        Ok(analysis.json.as_ref().into())
    }
}

impl wit::http::Host for Guest {
    fn send(
        &mut self,
        request: wit::http::Request,
    ) -> Result<Result<wit::http::Response, wit::http::HttpError>> {
        let request = HttpRequest {
            method: request.method,
            url: request.url,
            headers: request.headers,
            body: Bytes(request.body),
        };
        let response = call!(self, Send(request));
        Ok(response.map(Into::into).map_err(Into::into))
    }
}

/// Converts one of our types to the WIT's, which has the same cases or fields.
macro_rules! convert {
    (enum $from:ident => $to:ty: $($case:ident),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                match value {
                    $($from::$case => Self::$case,)*
                }
            }
        }
    };
    (struct $from:ident => $to:ty: $($field:ident),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self { $($field: value.$field.into(),)* }
            }
        }
    };
}

convert!(enum FileKind => wit::files::FileKind: File, Folder, Other);
convert!(enum FileError => wit::files::FileError: NotFound, WrongKind, Unreadable);
convert!(enum GitError => wit::git::GitError: NoRepository, NotFound, Unreadable, TooLarge);
convert!(enum FileStatus => wit::git::FileStatus: Committed, Modified, Deleted, Untracked, Ignored);
convert!(enum FileContent => wit::secrets::FileContent: Secret, Harmless, Unknown);
convert!(struct Metadata => wit::files::Metadata: kind, size);
convert!(struct Repository => wit::git::RepositoryInfo: root, branch, default_branch);
convert!(struct Change => wit::git::Change: path, status);
convert!(struct Occurrence => wit::secrets::Occurrence: start, end, name);

impl From<HttpResponse> for wit::http::Response {
    fn from(response: HttpResponse) -> Self {
        Self {
            status: response.status,
            headers: response.headers,
            body: response.body.0,
        }
    }
}

impl From<HttpError> for wit::http::HttpError {
    fn from(error: HttpError) -> Self {
        match error {
            HttpError::InvalidRequest(why) => Self::InvalidRequest(why),
            HttpError::Connection(why) => Self::Connection(why),
            HttpError::TooLarge => Self::TooLarge,
            HttpError::Other(why) => Self::Other(why),
        }
    }
}
