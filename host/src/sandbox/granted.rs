//! `state`, `files` and `http`: the WIT's types to [`Question`]s, and back.
//!
//! [`Question`]: crate::grants::Question

use wasmtime::Result;

use super::bindings::hookwall::plugin as wit;
use super::guest::Guest;
use crate::grants::{Bytes, files, http, state};

impl wit::state::Host for Guest {
    fn get(&mut self, key: String) -> Result<Option<Vec<u8>>> {
        Ok(self.ask(state::Get { key })?.map(|value| value.0))
    }

    fn set(&mut self, key: String, value: Vec<u8>, ttl_ms: Option<u64>) -> Result<()> {
        let value = Bytes(value);
        self.ask(state::Set { key, value, ttl_ms })
    }

    fn delete(&mut self, key: String) -> Result<()> {
        self.ask(state::Delete { key })
    }

    fn increment(&mut self, key: String, by: i64, ttl_ms: Option<u64>) -> Result<i64> {
        self.ask(state::Increment { key, by, ttl_ms })
    }
}

type FileResult<T> = Result<Result<T, wit::files::FileError>>;

impl wit::files::Host for Guest {
    fn resolve(&mut self, path: String) -> Result<String> {
        self.ask(files::Resolve { path })
    }

    fn stat(&mut self, path: String) -> FileResult<wit::files::Metadata> {
        Ok(self
            .ask(files::Stat { path })?
            .map(Into::into)
            .map_err(Into::into))
    }

    fn entries(&mut self, path: String) -> FileResult<Vec<String>> {
        Ok(self.ask(files::Entries { path })?.map_err(Into::into))
    }

    fn read(&mut self, path: String, offset: u64, limit: u32) -> FileResult<Vec<u8>> {
        let read = self.ask(files::Read {
            path,
            offset,
            limit,
        })?;
        Ok(read.map(|bytes| bytes.0).map_err(Into::into))
    }
}

impl From<files::Metadata> for wit::files::Metadata {
    fn from(files::Metadata { kind, size }: files::Metadata) -> Self {
        let kind = match kind {
            files::FileKind::File => wit::files::FileKind::File,
            files::FileKind::Folder => wit::files::FileKind::Folder,
            files::FileKind::Other => wit::files::FileKind::Other,
        };
        Self { kind, size }
    }
}

impl From<files::FileError> for wit::files::FileError {
    fn from(error: files::FileError) -> Self {
        match error {
            files::FileError::NotFound => Self::NotFound,
            files::FileError::WrongKind => Self::WrongKind,
            files::FileError::Unreadable => Self::Unreadable,
        }
    }
}

impl wit::http::Host for Guest {
    fn send(
        &mut self,
        request: wit::http::Request,
    ) -> Result<Result<wit::http::Response, wit::http::HttpError>> {
        let answer = self.ask(http::Send {
            method: request.method,
            url: request.url,
            headers: request.headers,
            body: Bytes(request.body),
        })?;
        Ok(answer.map(Into::into).map_err(Into::into))
    }
}

impl From<http::Response> for wit::http::Response {
    fn from(response: http::Response) -> Self {
        Self {
            status: response.status,
            headers: response.headers,
            body: response.body.0,
        }
    }
}

impl From<http::HttpError> for wit::http::HttpError {
    fn from(error: http::HttpError) -> Self {
        match error {
            http::HttpError::InvalidRequest(why) => Self::InvalidRequest(why),
            http::HttpError::Connection(why) => Self::Connection(why),
            http::HttpError::TooLarge => Self::TooLarge,
            http::HttpError::Other(why) => Self::Other(why),
        }
    }
}
