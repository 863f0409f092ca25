//! Asks the user to confirm something.

use std::collections::BTreeSet;
use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Result, bail};
use hookwall_host::Permit;

use crate::describe::join;

/// Asks about a set of grants, and fails unless the answer is yes. `hint` says how a script can
/// agree.
pub(crate) fn require(
    question: &str,
    permits: impl Iterator<Item = Permit>,
    hint: &str,
) -> Result<()> {
    // Repeat the grants in the question, because a long list can scroll the worst ones off the
    // screen.
    let grants = join(BTreeSet::from_iter(permits.map(|permit| permit.key())));
    confirm(&format!("{question} (grants: {grants})"), hint)
}

/// Asks any question, and fails unless the answer is yes.
pub(crate) fn confirm(question: &str, hint: &str) -> Result<()> {
    confirm_on(&mut io::stdout(), question, hint)
}

/// The same, with the question on `out`.
pub(crate) fn confirm_on(out: &mut impl Write, question: &str, hint: &str) -> Result<()> {
    write!(out, "\n{question} [y/N] ")?;
    out.flush()?;
    let mut answer = String::new();
    let length = io::stdin().lock().take(1024).read_line(&mut answer)?;
    if length == 0 || !io::stdin().is_terminal() {
        writeln!(out)?;
    }
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ if length == 0 => bail!("nobody answered, so nothing was changed; {hint}"),
        _ => bail!("nothing was changed"),
    }
}
