//! Puts the bundled guards in front of a tool that reads files.

use hookwall_host::{Config, Host, ToolCall, ToolKind};
use serde_json::{Value, json};

fn main() -> anyhow::Result<()> {
    // The bundled guards. `Config::from_file` adds your own plugins.
    let host = Host::new(Config::default())?;

    for path in ["Cargo.toml", ".env"] {
        let call = ToolCall::new("read_file", ToolKind::Read, json!({ "path": path }));
        // The closure runs only on a pass, and gets the input after any rewrite.
        let read = host.guard(call, |input| {
            let path = input.get("path").and_then(Value::as_str);
            std::fs::read_to_string(path.unwrap_or_default())
        });
        match read {
            Ok(text) => println!("{path}: {} bytes", text?.len()),
            Err(blocked) => println!("{path}: {blocked}"),
        }
    }
    Ok(())
}
