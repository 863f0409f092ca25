//! State in SQLite. Each owner has a database, so that none can lock or damage another's.
//!
//! It keeps a rollback journal. A write-ahead log would need a checkpoint from
//! every short-lived process, and cannot be read on a read-only or network disk.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use rusqlite::{
    Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior, params,
};

use super::{Account, ENTRY_BYTES, Store, StoreError};
use crate::disk;

const VERSION: i64 = 1;
/// The triggers keep a running total, so that checking the quota takes no scan.
const SCHEMA: &str = "
    CREATE TABLE entries (
        key BLOB PRIMARY KEY, size INTEGER NOT NULL, expires INTEGER, value BLOB NOT NULL
    );
    CREATE INDEX expiring ON entries (expires) WHERE expires IS NOT NULL;
    CREATE TABLE usage (bytes INTEGER NOT NULL);
    INSERT INTO usage VALUES (0);
    CREATE TRIGGER added AFTER INSERT ON entries
        BEGIN UPDATE usage SET bytes = bytes + new.size; END;
    CREATE TRIGGER removed AFTER DELETE ON entries
        BEGIN UPDATE usage SET bytes = bytes - old.size; END;
    PRAGMA user_version = 1;
";

pub(crate) struct Sqlite {
    place: Place,
    /// By owner. Nothing is opened before it is used.
    idle: Mutex<HashMap<String, Vec<Connection>>>,
    /// Milliseconds since 1970.
    pub(super) now: fn() -> i64,
}

enum Place {
    Folder(PathBuf),
    /// Numbered, since the names of databases in memory belong to the whole process.
    Memory(u64),
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it has version {0}, and this hookwall reads {VERSION}")]
    Version(i64),
    #[error("{0:?}")]
    Refused(StoreError),
}

impl Sqlite {
    pub(crate) fn in_folder(folder: PathBuf) -> Self {
        Self::new(Place::Folder(folder))
    }

    /// A store that lasts as long as this value.
    pub(crate) fn in_memory() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self::new(Place::Memory(MADE.fetch_add(1, Relaxed)))
    }

    /// Stops its clock, so that what a plugin finds does not depend on the machine's speed.
    pub(crate) fn timeless(self) -> Self {
        Self { now: || 0, ..self }
    }

    fn new(place: Place) -> Self {
        let now = || {
            let now = SystemTime::now().duration_since(UNIX_EPOCH);
            now.map_or(0, |now| now.as_millis() as i64)
        };
        let idle = Mutex::default();
        Self { place, idle, now }
    }

    /// Deletes all that `owner` has in `folder`.
    pub(crate) fn erase(folder: &Path, owner: &str) -> io::Result<()> {
        for ending in ["db", "db-journal"] {
            match fs::remove_file(folder.join(format!("{owner}.{ending}"))) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn path(&self, owner: &str) -> PathBuf {
        match &self.place {
            Place::Folder(folder) => folder.join(format!("{owner}.db")),
            Place::Memory(number) => format!("file:/hookwall-{number}-{owner}?vfs=memdb").into(),
        }
    }

    fn open(&self, owner: &str) -> Result<Connection, Error> {
        let (path, is_on_disk) = (self.path(owner), matches!(self.place, Place::Folder(_)));
        if let Some(folder) = path.parent().filter(|_| is_on_disk) {
            disk::create_private_folder(folder)?;
        }
        let connection = Connection::open(&path)?;
        if is_on_disk {
            // The folder is private already, so a disk that refuses this is no reason to fail.
            _ = fs::set_permissions(&path, fs::Permissions::from_mode(0o600));
        }
        // Its own waiting starts anew at each lock, and would add up past the deadline.
        connection.busy_timeout(Duration::ZERO)?;
        Ok(connection)
    }

    fn idle(&self) -> MutexGuard<'_, HashMap<String, Vec<Connection>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tries `work` until no other connection is in its way, or the time is up.
    fn with_connection<T>(
        &self,
        account: &Account,
        work: impl Fn(&mut Connection) -> Result<T, Error>,
    ) -> Result<T, StoreError> {
        let (owner, started) = (&account.owner, Instant::now());
        let unavailable =
            |error| StoreError::Unavailable(format!("{}: {error}", self.path(owner).display()));
        let pooled = self.idle().get_mut(owner).and_then(Vec::pop);
        let mut connection = pooled
            .map_or_else(|| self.open(owner), Ok)
            .map_err(unavailable)?;

        let result = loop {
            match work(&mut connection) {
                Ok(value) => break Ok(value),
                Err(Error::Refused(error)) => break Err(error),
                Err(Error::Sqlite(error))
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
                // Closing lets the next call start afresh, after someone has mended the file.
                Err(error) if matches!(self.place, Place::Folder(_)) => {
                    return Err(unavailable(error));
                }
                Err(error) => break Err(unavailable(error)),
            }
            let waited = started.elapsed();
            if waited >= account.patience {
                break Err(StoreError::TimedOut);
            }
            disk::back_off(waited);
        };
        self.idle()
            .entry(owner.clone())
            .or_default()
            .push(connection);
        result
    }

    /// Runs `change` in a transaction in which nothing has expired.
    fn write<T>(
        &self,
        account: &Account,
        change: impl Fn(&Transaction, i64) -> Result<T, Error>,
    ) -> Result<T, StoreError> {
        self.with_connection(account, |connection| {
            connection
                .execute_batch("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL")?;
            // Exclusive from the start, or a stream of readers could refuse every commit.
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Exclusive)?;
            if !has_schema(&transaction)? {
                transaction.execute_batch(SCHEMA)?;
            }
            let now = (self.now)();
            transaction.execute("DELETE FROM entries WHERE expires <= ?", [now])?;

            let used =
                || transaction.query_one("SELECT bytes FROM usage", [], |row| row.get::<_, i64>(0));
            let (before, value, after) = (used()?, change(&transaction, now)?, used()?);
            // After a quota was lowered, a plugin can still make room.
            if after > before && after.unsigned_abs() > account.quota_bytes {
                return Err(Error::Refused(StoreError::OverQuota));
            }
            transaction.commit()?;
            Ok(value)
        })
    }
}

impl Store for Sqlite {
    fn get(&self, account: &Account, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        // Reading creates nothing, so it also works where nothing can be created.
        if let Place::Folder(_) = self.place
            && let Ok(false) = self.path(&account.owner).try_exists()
        {
            return Ok(None);
        }
        self.with_connection(account, |connection| {
            if !has_schema(connection)? {
                return Ok(None);
            }
            Ok(find(connection, key, (self.now)())?.map(|entry| entry.value))
        })
    }

    fn set(
        &self,
        account: &Account,
        key: &str,
        value: &[u8],
        ttl_ms: Option<u64>,
    ) -> Result<(), StoreError> {
        self.write(account, |transaction, now| {
            put(transaction, key, value, expiry(now, ttl_ms))
        })
    }

    fn delete(&self, account: &Account, key: &str) -> Result<(), StoreError> {
        self.write(account, |transaction, _| remove(transaction, key))
    }

    fn increment(
        &self,
        account: &Account,
        key: &str,
        by: i64,
        ttl_ms: Option<u64>,
    ) -> Result<i64, StoreError> {
        self.write(account, |transaction, now| {
            let (count, expires) = match find(transaction, key, now)? {
                Some(Entry { value, expires }) => {
                    let count = str::from_utf8(&value)
                        .ok()
                        .and_then(|text| text.parse().ok());
                    (count, expires)
                }
                None => (Some(0), expiry(now, ttl_ms)),
            };
            let sum = (count.and_then(|count: i64| count.checked_add(by)))
                .ok_or(Error::Refused(StoreError::NotACounter))?;
            put(transaction, key, sum.to_string().as_bytes(), expires)?;
            Ok(sum)
        })
    }
}

struct Entry {
    value: Vec<u8>,
    expires: Option<i64>,
}

fn has_schema(connection: &Connection) -> Result<bool, Error> {
    match connection.query_one("PRAGMA user_version", [], |row| row.get(0))? {
        0 => Ok(false),
        VERSION => Ok(true),
        other => Err(Error::Version(other)),
    }
}

fn expiry(now: i64, ttl_ms: Option<u64>) -> Option<i64> {
    ttl_ms.map(|ttl_ms| now.saturating_add_unsigned(ttl_ms))
}

fn find(connection: &Connection, key: &str, now: i64) -> Result<Option<Entry>, Error> {
    let query =
        "SELECT value, expires FROM entries WHERE key = ? AND (expires IS NULL OR expires > ?)";
    let entry = connection.query_one(query, params![key.as_bytes(), now], |row| {
        Ok(Entry {
            value: row.get(0)?,
            expires: row.get(1)?,
        })
    });
    Ok(entry.optional()?)
}

fn remove(transaction: &Transaction, key: &str) -> Result<(), Error> {
    transaction.execute("DELETE FROM entries WHERE key = ?", [key.as_bytes()])?;
    Ok(())
}

fn put(
    transaction: &Transaction,
    key: &str,
    value: &[u8],
    expires: Option<i64>,
) -> Result<(), Error> {
    // `REPLACE` would skip the trigger.
    remove(transaction, key)?;
    let size = ((key.len() + value.len()) as u64 + ENTRY_BYTES).cast_signed();
    transaction.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?)",
        params![key.as_bytes(), size, expires, value],
    )?;
    Ok(())
}
