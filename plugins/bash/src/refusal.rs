//! Fails the call in a way that `|| true`, `2>/dev/null` and `if` cannot hide.

use std::sync::OnceLock;

/// What a script tried, as the end of "it tried to …".
pub(crate) type Attempt = String;

static FIRST: OnceLock<Attempt> = OnceLock::new();

/// Records the failure. The interpreter starts no more commands, and its result is dropped.
pub(crate) fn refuse(attempt: impl Into<Attempt>) {
    FIRST.get_or_init(|| attempt.into());
}

/// The call's failure, if there has been a refusal.
pub(crate) fn check() -> Result<(), String> {
    FIRST.get().map_or(Ok(()), |attempt| {
        Err(format!(
            "it tried to {attempt}, which the sandbox cannot do"
        ))
    })
}
