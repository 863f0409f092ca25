//! Asks a person.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Result, bail};

/// Fails unless the answer is yes. `hint` says how a script agrees.
pub(crate) fn require(question: &str, hint: &str) -> Result<()> {
    write!(io::stdout(), "\n{question} [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    let length = io::BufRead::read_line(&mut io::stdin().lock().take(1024), &mut answer)?;
    if length == 0 || !io::stdin().is_terminal() {
        writeln!(io::stdout())?;
    }
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ if length == 0 => bail!("nobody answered, so nothing was changed; {hint}"),
        _ => bail!("nothing was changed"),
    }
}
