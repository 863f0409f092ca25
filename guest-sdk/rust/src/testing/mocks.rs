//! Mock state, files, secrets and servers for a test's event. Nothing expires, and there are no links.

use std::collections::BTreeSet;

use super::{Backend, absolute};
use crate::{
    Event, FileContent, FileError, FileKind, HttpError, Metadata, Occurrence, Request, Response,
};

/// Constructors for tests. They do not exist in a guest.
impl Event {
    /// Stores `value`, as if an earlier call had.
    pub fn with_state(self, key: &str, value: impl AsRef<[u8]>) -> Self {
        self.state().set(key, value, None);
        self
    }

    /// Adds a file, and the folders above it.
    pub fn with_file(mut self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.0.files.insert(absolute(path), content.into());
        self
    }

    /// Adds a secret variable.
    pub fn with_secret(mut self, name: &str, value: &str) -> Self {
        self.0.secrets.insert(name.into(), value.into());
        self
    }

    /// Adds a server that answers at `url`. Any other address fails to connect.
    pub fn with_response(mut self, url: &str, response: Response) -> Self {
        self.0.responses.insert(url.into(), response);
        self
    }
}

impl Backend {
    pub(crate) fn get(&self, key: &str) -> Option<Vec<u8>> {
        self.state.borrow().get(key).cloned()
    }

    pub(crate) fn set(&self, key: &str, value: &[u8], _: Option<u64>) {
        self.state.borrow_mut().insert(key.into(), value.into());
    }

    pub(crate) fn try_get(&self, key: &str) -> Option<Vec<u8>> {
        self.get(key)
    }

    pub(crate) fn try_set(&self, key: &str, value: &[u8], ttl_ms: Option<u64>) -> bool {
        self.set(key, value, ttl_ms);
        true
    }

    pub(crate) fn delete(&self, key: &str) {
        self.state.borrow_mut().remove(key);
    }

    #[expect(clippy::expect_used, reason = "it fails a real call too")]
    pub(crate) fn increment(&self, key: &str, by: i64, _: Option<u64>) -> i64 {
        let count = self
            .get(key)
            .map_or(Some(0), |digits| str::from_utf8(&digits).ok()?.parse().ok());
        let sum = (count.and_then(|count: i64| count.checked_add(by)))
            .expect("a counter within its range");
        self.set(key, sum.to_string().as_bytes(), None);
        sum
    }

    pub(crate) fn resolve(&self, path: &str) -> String {
        absolute(path)
    }

    pub(crate) fn stat(&self, path: &str) -> Result<Metadata, FileError> {
        let (kind, size) = match self.files.get(&absolute(path)) {
            Some(content) => (FileKind::File, content.len() as u64),
            None => self.entries(path).map(|_| (FileKind::Folder, 0))?,
        };
        Ok(Metadata { kind, size })
    }

    pub(crate) fn entries(&self, path: &str) -> Result<Vec<String>, FileError> {
        let folder = format!("{}/", absolute(path).trim_end_matches('/'));
        let below = self
            .files
            .keys()
            .filter_map(|file| file.strip_prefix(&folder)?.split('/').next());
        match below.map(Into::into).collect::<BTreeSet<_>>() {
            _ if self.files.contains_key(&absolute(path)) => Err(FileError::WrongKind),
            names if names.is_empty() => Err(FileError::NotFound),
            names => Ok(names.into_iter().collect()),
        }
    }

    pub(crate) fn read(&self, path: &str, offset: u64, limit: u32) -> Result<Vec<u8>, FileError> {
        let Some(content) = self.files.get(&absolute(path)) else {
            return self.entries(path).and(Err(FileError::WrongKind));
        };
        let rest = content.iter().skip(offset as usize);
        Ok(rest.take(limit as usize).copied().collect())
    }

    pub(crate) fn modified_ms(&self, path: &str) -> Result<u64, FileError> {
        self.stat(path).map(|_| self.time_ms)
    }

    pub(crate) fn text_before(&self, path: &str) -> Result<String, FileError> {
        Ok(String::from_utf8_lossy(&self.read(path, 0, u32::MAX)?).into())
    }

    pub(crate) fn text_after(&self, path: &str) -> Result<String, FileError> {
        let path = &absolute(path);
        match (self.old_text(path), self.new_text(path)) {
            (Some(old), Some(new)) => {
                let text = self
                    .text_before(path)
                    .ok()
                    .filter(|text| text.matches(&old).count() == 1);
                Ok(text.ok_or(FileError::Unreadable)?.replacen(&old, &new, 1))
            }
            (_, new) => new.map_or_else(|| self.text_before(path), Ok),
        }
    }

    pub(crate) fn find_secrets(&self, text: &str) -> Vec<Occurrence> {
        let mut found = Vec::new();
        for (name, value) in &self.secrets {
            found.extend(text.match_indices(value).map(|(start, _)| Occurrence {
                at: start..start + value.len(),
                name: name.clone(),
            }));
        }
        found.sort_by_key(|it| it.at.start);
        found.dedup_by(|later, earlier| later.at.start < earlier.at.end);
        found
    }

    pub(crate) fn secret_variables(&self) -> Vec<String> {
        self.secrets.keys().cloned().collect()
    }

    pub(crate) fn inspect(&self, path: &str) -> Result<FileContent, FileError> {
        self.inspect_lines(path, &[String::new()])
    }

    pub(crate) fn inspect_lines(
        &self,
        path: &str,
        words: &[String],
    ) -> Result<FileContent, FileError> {
        let has_word = |line: &&str| {
            (words.iter()).any(|word| {
                format!("^{line}")
                    .to_lowercase()
                    .contains(&word.to_lowercase())
            })
        };
        let text = self.text_before(path)?;
        let lines = String::from_iter(text.split_inclusive('\n').filter(has_word));
        Ok(match self.find_secrets(&lines).is_empty() {
            true => FileContent::Unknown,
            false => FileContent::Secret,
        })
    }

    pub(crate) fn send(&self, request: Request) -> Result<Response, HttpError> {
        let response = self.responses.get(&request.url).cloned();
        self.recorded.borrow_mut().requests.push(request);
        response.ok_or_else(|| {
            HttpError::Connection("the test has no response for this address".into())
        })
    }
}
