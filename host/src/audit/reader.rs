//! Reads the audit log from its oldest line, while it is written and rotated.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};

use super::writer::{is_same, is_whole};
use super::{AuditLog, MAX_KEPT};
use crate::disk;

/// The whole lines of an audit log and of its rotated files.
#[derive(Debug)]
pub struct AuditReader {
    log: AuditLog,
    current: Option<BufReader<File>>,
    /// The files after that one, the newest first.
    ahead: Vec<File>,
}

impl AuditReader {
    /// Starts at the oldest line.
    pub fn new(log: AuditLog) -> Self {
        Self {
            log,
            current: None,
            ahead: Vec::new(),
        }
    }

    /// The next line, without its newline. After `None`, more may have been written by the next call.
    pub fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some(line) = self.current.as_mut().map(whole_line).transpose()?.flatten() {
                return Ok(Some(line));
            }
            match self.ahead.pop() {
                Some(file) => self.current = Some(BufReader::new(file)),
                None => {
                    // The current file is then read once more, for what came just before it was rotated.
                    self.ahead = self.newer_files()?;
                    if self.ahead.is_empty() {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// Rotation moves files the way that this goes, so it may meet one twice but misses none.
    fn newer_files(&self) -> io::Result<Vec<File>> {
        let current = (self
            .current
            .as_ref()
            .map(|reader| reader.get_ref().metadata()))
        .transpose()?;
        let (mut files, mut seen) = (Vec::new(), Vec::new());
        for age in 0..=MAX_KEPT {
            let file = match disk::options().read(true).open(self.log.file(age)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            let metadata = file.metadata()?;
            if current
                .as_ref()
                .is_some_and(|current| is_same(current, &metadata))
            {
                break;
            }
            if metadata.is_file() && !seen.iter().any(|other| is_same(other, &metadata)) {
                seen.push(metadata);
                files.push(file);
            }
        }
        Ok(files)
    }
}

fn whole_line(reader: &mut BufReader<File>) -> io::Result<Option<Vec<u8>>> {
    loop {
        let mut read = Vec::new();
        let length = reader.read_until(b'\n', &mut read)?;
        let line = read
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&read)
            .trim_ascii();
        if !read.ends_with(b"\n") && !is_whole(line) {
            // The rest is still being written, or is about to be cut off.
            reader.seek(io::SeekFrom::Current(-(length as i64)))?;
            return Ok(None);
        }
        if !line.is_empty() {
            return Ok(Some(line.into()));
        }
    }
}
