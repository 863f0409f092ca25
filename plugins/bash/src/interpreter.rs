//! Sets bashkit up, and watches each command that it starts.

use std::sync::Arc;

use bashkit::hooks::{HookAction, ToolEvent, ToolResult};
use bashkit::{
    Bash, Builtin, CommandResolver, ExecOptions, ExecutionLimits, MemoryLimits, SessionLimits,
    TraceEvent, TraceEventDetails, TraceMode,
};
use hook_script::Exit;

use crate::disk::Disk;
use crate::refusal::{self, refuse};
use crate::script::Script;
use crate::{builtins, programs};

/// Fuel and the plugin's memory are the limits. bashkit's own would cut output short silently.
const UNLIMITED: usize = usize::MAX / 4;

pub(crate) fn run(script: &'static Script, cwd: &str, stdin: &str) -> Result<Exit, String> {
    let disk = Arc::new(Disk::new(script, cwd));
    // Only a script that is started as a file has `BASH_SOURCE`.
    let words = [&script.path].into_iter().chain(&script.arguments);
    let options = ExecOptions::new().positional(words).stdin(stdin);
    let mut shell = shell(script, cwd, &disk);
    let result = pollster::block_on(shell.exec_with_options(r#"bash "$@""#, options));
    disk.flush_logs();
    refusal::check()?;
    let result = result.map_err(|error| format!("the interpreter stopped: {error}"))?;
    Ok(Exit {
        status: result.exit_code as u8,
        stdout: result.stdout.text_lossy().into(),
        stderr: result.stderr.text_lossy().into(),
    })
}

fn shell(script: &Script, cwd: &str, disk: &Arc<Disk>) -> Bash {
    let limits = (ExecutionLimits::new().max_work_units(u64::MAX))
        .max_aggregate_input_bytes(u64::MAX)
        .max_live_intermediate_bytes(UNLIMITED as u64)
        .max_commands(UNLIMITED)
        .max_loop_iterations(UNLIMITED)
        .max_total_loop_iterations(UNLIMITED)
        .max_stdout_bytes(UNLIMITED)
        .max_stderr_bytes(UNLIMITED)
        .max_word_split_fields(UNLIMITED)
        .max_word_split_bytes(UNLIMITED);
    let memory = (MemoryLimits::new().max_variable_count(UNLIMITED))
        .max_total_variable_bytes(UNLIMITED)
        .max_array_entries(UNLIMITED);
    let [tracing, starting, ending] = [(); 3].map(|()| disk.clone());
    let mut builder = (Bash::builder().fs(disk.clone()).cwd(cwd))
        .rootfs(false)
        .follow_symlinks(false)
        // A concurrent stage of a pipeline would not be traced.
        .concurrent_jobs(false)
        .limits(limits)
        .memory_limits(memory)
        .session_limits(SessionLimits::unlimited())
        .builtin_filter(programs::is_known)
        .command_resolver(Arc::new(Unknown))
        .trace_mode(TraceMode::Full)
        .on_trace_event(Box::new(move |event| trace(&tracing, event)))
        .before_tool(Box::new(move |event| before(&starting, event)))
        .after_tool(Box::new(move |result| after(&ending, result)))
        .env("PATH", "/usr/bin")
        .env("PWD", cwd);
    for (name, builtin) in builtins::all(script) {
        builder = builder.builtin(name, builtin);
    }
    (script.env.iter())
        .fold(builder, |builder, (name, value)| builder.env(name, value))
        .build()
}

struct Unknown;

impl CommandResolver for Unknown {
    fn resolve(&self, name: &str) -> Option<Arc<dyn Builtin>> {
        refuse(format!("start `{name}`"));
        None
    }
}

/// Only the trace shows a command that is started by its path.
fn trace(disk: &Disk, event: &TraceEvent) {
    if let TraceEventDetails::CommandStart { command, cwd, .. } = &event.details {
        disk.set_cwd(cwd);
        if command.contains('/') {
            disk.check_code(command);
        }
    }
}

fn before(disk: &Disk, mut event: ToolEvent) -> HookAction<ToolEvent> {
    match programs::check(&event.name, &mut event.args) {
        Ok(uses) => {
            uses.code.iter().for_each(|path| disk.check_code(path));
            if let Some(path) = uses.permissions.iter().find(|it| disk.is_others(it)) {
                refuse(format!("read the permissions of {path}"));
            }
            uses.logs.iter().for_each(|path| disk.expect_log(path));
        }
        Err(attempt) => refuse(attempt),
    }
    disk.take_missed();
    match refusal::check() {
        Ok(()) => HookAction::Continue(event),
        Err(why) => HookAction::Cancel(why),
    }
}

/// A program's error may be one that the real program would not have had. A missing file is not.
fn after(disk: &Disk, result: ToolResult) -> HookAction<ToolResult> {
    let (name, status) = (&result.name, result.exit_code);
    if programs::is_error(name, status) && !disk.take_missed() {
        refuse(format!("go on after `{name}` had failed with {status}"));
    }
    HookAction::Continue(result)
}
