//! `hookwall hook`: what an agent runs.

use std::ffi::OsString;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use anyhow::{Result, anyhow};
use hookwall_agents::{Agent, BLOCKED_STATUS};
use hookwall_host::{AuditLog, Config, Decision, EventKind, Fault, Host, Layer, Plugin};
use hookwall_kernel::Options;
use hookwall_pipeline::{Hook, HookCall, Machine, Reply, Watchdog, supervise};

use crate::allowance::{Allowances, SessionAllowance};
use crate::paths::Paths;
use crate::self_test::{self, SelfTest};
use crate::{pause, repeated_ask, user_shell, value_parsers};

#[derive(Clone, clap::Args)]
pub(crate) struct Args {
    /// The agent that is calling
    #[arg(value_parser = value_parsers::agent())]
    agent: &'static dyn Agent,
    /// What is happening. It decides what a failure means, which an unreadable payload cannot say
    #[arg(value_parser = value_parsers::event())]
    event: EventKind,
    /// Whose settings the hook is in
    #[arg(long, hide = true, default_value = "user", value_parser = value_parsers::one_of(&["user", "project", "system"], |name| name))]
    scope: &'static str,
    /// Deny if there is no hookwall.toml, since that holds the guards which the hook has replaced
    #[arg(long, hide = true)]
    needs_project: bool,
    /// The user's shell, through which the agent has started the hook
    #[arg(long, hide = true)]
    via_shell: Option<OsString>,
}

/// The exit code for no answer at a gate. With plain text on stderr, it blocks in every agent.
const UNANSWERED_GATE: i32 = 2;
/// The same elsewhere, where it only reports.
const UNANSWERED: i32 = 1;

/// The exit code that the process has if it ends now.
static STATUS: AtomicI32 = AtomicI32::new(UNANSWERED_GATE);

/// One run of the command. Its threads share this.
struct Run {
    args: Args,
    paths: Paths,
    arrival: Instant,
    /// Set if `doctor` only simulates the call.
    self_test: OnceLock<SelfTest>,
    /// Set once the configuration has said what the log keeps.
    audit_log: OnceLock<AuditLog>,
}

/// The process ends as soon as there is an answer, whatever its threads are doing.
pub(crate) fn run(args: Args, paths: &Paths) -> ExitCode {
    hookwall_platform::process::grow_heap_in_large_steps();
    if !args.event.is_gate() {
        STATUS.store(UNANSWERED, SeqCst);
    }
    // In that case the model reads stderr, which must hold nothing but the answer.
    if args.via_shell.is_some() {
        log::set_max_level(log::LevelFilter::Off);
    }
    let run = Arc::new(Run {
        args,
        paths: paths.clone(),
        arrival: Instant::now(),
        self_test: OnceLock::new(),
        audit_log: OnceLock::new(),
    });
    // Exit handlers are skipped: nothing is buffered, and other threads are still running.
    let exit = || hookwall_platform::process::exit_now(STATUS.load(SeqCst));

    let responder = run.clone();
    let respond = move |reply| {
        if catch_unwind(AssertUnwindSafe(|| responder.respond(&reply))).is_err() {
            log::error!("hookwall panicked while it answered");
        }
        exit()
    };
    let placeholder = run.hook(0).unreadable("the payload has not been read");
    supervise(placeholder, run.arrival, |it| run.judge(it), respond, exit);
    ExitCode::from(STATUS.load(SeqCst) as u8)
}

impl Run {
    fn hook(&self, payload_mib: u64) -> Hook {
        Hook {
            agent: self.args.agent,
            event: Some(self.args.event),
            machine: Machine::Local,
            payload_mib,
        }
    }

    fn judge(self: &Arc<Self>, watchdog: &Arc<Watchdog>) {
        let fail = |fault, error: anyhow::Error| watchdog.fail(fault, &format!("{error:#}"));
        let mut config = match self.paths.upper_layers() {
            Ok(config) => config,
            Err(error) => {
                // Read the payload even so. An agent may drop the answer of a hook that has not.
                self.read(&Config::default(), watchdog);
                return fail(Fault::Config, error);
            }
        };
        if let Ok(log) = self.paths.audit_log() {
            self.audit_log.get_or_init(|| log.configured_by(&config));
        }
        let call = self.read(&config, watchdog);
        if let Err(error) = self.paths.add_project_of(&mut config, call.event()) {
            return fail(Fault::Config, error);
        }
        let is_projects = |plugin: &Plugin| matches!(plugin.layer, Layer::Project { .. });
        if self.args.needs_project
            && config.broken.is_none()
            && !config.plugins.iter().any(is_projects)
        {
            let error = anyhow!(
                "this project's settings rely on the guards in its hookwall.toml, and there are none; the user can restore that file, or run `hookwall uninstall --project`"
            );
            return fail(Fault::Config, error);
        }
        pause::apply(&self.paths, &mut config);
        let allowed = SessionAllowance::at(&self.paths, call.event()).switch_off_rules(&mut config);
        // The project's plugins have their own `on-failure`, which counts from now on.
        watchdog.set_config(&config);
        let host = match self.self_test.get() {
            Some(self_test) => self_test.host(&self.paths, config),
            None => self.host(config, watchdog),
        };
        let host = match host {
            Ok(host) => host,
            Err(error) => return fail(Fault::Internal, error),
        };

        let (run, watchdog, its_call) = (self.clone(), watchdog.clone(), call.clone());
        call.judge_then(
            &host,
            Options::since(self.arrival),
            move |judgement| match run.adjust(&its_call, &allowed, judgement.decision) {
                Ok(decision) => watchdog.conclude(decision),
                Err(error) => watchdog.fail(Fault::Internal, &format!("{error:#}")),
            },
        );
    }

    fn host(&self, config: Config, watchdog: &Watchdog) -> Result<Host> {
        let host = self.paths.builder(config)?.defer_timer().build()?;
        let timed = host.clone();
        watchdog.defer_timer(move || timed.start_timer())?;
        Ok(host)
    }

    fn read(&self, config: &Config, watchdog: &Watchdog) -> HookCall {
        watchdog.set_config(config);
        let mut stdin = io::stdin().lock();
        if let Some(self_test) = SelfTest::take(&mut stdin) {
            self.self_test.get_or_init(|| self_test);
        }
        let call = self
            .hook(config.payload_mib)
            .read_from(stdin, |placeholder| {
                // The payload may turn out to be a gate's, though the hook was not written for one.
                if placeholder.event().kind.is_gate() {
                    STATUS.store(UNANSWERED_GATE, SeqCst);
                }
                watchdog.set_call(placeholder);
            });
        watchdog.set_call(&call);
        call
    }

    /// Applies what only a real hook knows: the shell that started it, and `hookwall allow`.
    fn adjust(
        &self,
        call: &HookCall,
        allowed: &SessionAllowance,
        mut decision: Decision,
    ) -> Result<Decision> {
        if let Some(shell) = &self.args.via_shell {
            user_shell::deny_lost_rewrite(shell, &mut decision);
        }
        if self.self_test.get().is_some() || call.problem().is_some() {
            return Ok(decision);
        }
        allowed.lift_asks(&mut decision);
        let Args { agent, scope, .. } = self.args;
        let (sender, route) = (
            call.sender().unwrap_or(agent),
            format!("{}.{scope}", agent.name()),
        );
        Ok(Allowances::new(&self.paths)?.hold_or_pass(sender, &route, call.event(), decision))
    }

    /// The answer goes first, so that no trouble with the audit log can hold it back.
    fn respond(&self, reply: &Reply) {
        match self.write_answer(reply) {
            Ok(status) => STATUS.store(status, SeqCst),
            Err(error) => log::error!("hookwall could not write its answer: {error}"),
        }
        let (event, decision) = (reply.event(), reply.decision());
        if self.self_test.get().is_some() {
            return self_test::report(decision);
        }
        match (self.audit_log.get().cloned()).map_or_else(|| self.paths.audit_log(), Ok) {
            Ok(log) if repeated_ask::is_logged(&log, event, decision) => {}
            Ok(log) => log.append(event, decision),
            Err(error) => log::error!("cannot write the audit log: {error:#}"),
        }
    }

    /// Writes the answer, and gives the exit code that goes with it.
    fn write_answer(&self, reply: &Reply) -> io::Result<i32> {
        if self.args.via_shell.is_some()
            && let Some(message) = reply.blocking_message()
        {
            io::stderr().write_all((message + "\n").as_bytes())?;
            return Ok(BLOCKED_STATUS);
        }
        if let Some(answer) = reply.answer() {
            let mut stdout = io::stdout().lock();
            stdout.write_all((reply.print(&answer) + "\n").as_bytes())?;
            stdout.flush()?;
        }
        Ok(0)
    }
}
