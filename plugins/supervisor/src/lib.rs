//! The guest behind a plugin's `command`. It makes the payloads and reads the answers, so that a
//! native guard has the same grants, records and failures as any plugin. The host starts the program.

#![cfg(target_family = "wasm")]

use hook_script::{Exit, Trigger};
use hookwall_sdk::{Event, Result, Verdict, plugin};

#[allow(unsafe_code, reason = "generated calls across the component ABI")]
mod bindings {
    wit_bindgen::generate!({
        inline: "
            package hookwall:supervisor;

            interface process {
                /// Runs the plugin's own command, and gives its exit code, stdout and stderr.
                run: func(stdin: string) -> tuple<u8, string, string>;
            }

            world supervisor {
                import process;
            }
        ",
    });
}

#[plugin]
fn supervise(event: &Event, trigger: Trigger) -> Result<Verdict> {
    hook_script::judge(event, &trigger, |stdin| {
        let (status, stdout, stderr) = bindings::hookwall::supervisor::process::run(stdin);
        Ok(Exit {
            status,
            stdout,
            stderr,
        })
    })
}
