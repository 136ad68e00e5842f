//! `linarite exec`: runs a command beside a private emulator.

use std::{
    env,
    ffi::OsString,
    io,
    process::{self, ExitCode},
};

use anyhow::{Result, ensure};
use clap::Args;
use tokio::process::Command;

use super::{
    flags::ServerFlags,
    identity,
    logger::Logger,
    mischief,
    program::Program,
    serve,
    signals::{self, Signals},
    verdict::Verdict,
};
use crate::{
    client::{console::note, sink::STDERR},
    server::{Config, Server},
    trigger::process::{find_program, locate},
};

// The variables that place a long-running server do not apply to a private one.
#[derive(Args)]
#[command(
    mut_arg("host", |flag| flag.env(None)),
    mut_arg("port", |flag| flag.env(None)),
    mut_arg("blob_host", |flag| flag.env(None)),
    mut_arg("blob_port", |flag| flag.env(None)),
    mut_arg("table_host", |flag| flag.env(None)),
    mut_arg("table_port", |flag| flag.env(None)),
    mut_arg("identity_port", |flag| flag.env(None)),
    mut_arg("public_host", |flag| flag.env(None).hide(true)),
    mut_arg("location", |flag| flag.env(None).hide(true))
)]
pub(super) struct Exec {
    /// The command to run, with its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    flags: ServerFlags,
    #[command(flatten)]
    verdict: Verdict,
}

impl Exec {
    fn command(&self, server: &mut Server, config: &Config) -> Result<Command> {
        let origins = server.addresses.origins();
        let connection_string = config.accounts[0].connection_string(&origins);
        let token = config.control.as_ref().and_then(|guard| guard.token.as_ref());
        // Windows itself finds only an .exe, and so not npm, which is npm.cmd.
        let found = cfg!(windows).then(|| locate(&self.command[0], &env::current_dir().ok()?));
        let mut command = Command::new(found.flatten().unwrap_or((&self.command[0]).into()));
        command
            .args(&self.command[1..])
            .env("AZURE_STORAGE_CONNECTION_STRING", &connection_string)
            .env("AzureWebJobsStorage", &connection_string)
            .env("LINARITE_URL", origins.queue)
            .envs(token.map(|token| ("LINARITE_CONTROL_TOKEN", token)))
            .envs(server.own_certificate().map(|path| ("LINARITE_CERTIFICATE", path)));
        for (name, value) in server.environment(None)? {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(withheld) = config.identity.as_ref().and_then(|_| identity::withheld()) {
            note(format_args!("linarite: {withheld}"));
        }
        // The fixture and `start()` run servers of their own, which these flags are meant for too.
        command
            .envs(self.verdict.variables())
            .envs(config.chaos_seed.map(|seed| ("LINARITE_CHAOS", seed.to_string())))
            .envs(config.identity.iter().flat_map(identity::handed_on));
        Ok(command)
    }

    pub(super) async fn run(mut self) -> Result<ExitCode> {
        ensure!(
            self.flags.location.is_none(),
            "exec keeps its data in memory, so it takes no --location"
        );
        self.flags.make_private();
        Logger::install(false, self.flags.debug.as_deref())?;
        let (config, _) = self.flags.config(Program::Linarite)?;
        let mut server = Server::start(config.clone())?;
        serve::warn_about(&config);
        let (engine, metrics, managed) =
            (server.engine().clone(), server.metrics(), server.identity());
        // Or a suite that resets between tests would be judged by its last one.
        engine.keep_past_findings();

        let mut command = self.command(&mut server, &config)?;
        let mut signals = Signals::all()?;
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                note(format_args!("linarite: cannot run {}: {error}", self.command[0].display()));
                // Windows says no more of a script than "not a valid application".
                if cfg!(windows)
                    && error.kind() != io::ErrorKind::NotFound
                    && let Err(why) = find_program(&self.command[0], &env::current_dir()?)
                {
                    note(format_args!("linarite: {}", why.root_cause()));
                }
                if config.chaos_seed.is_some()
                    && self.command[0].to_string_lossy().parse::<u64>().is_ok()
                {
                    note("linarite: a seed goes after an equals sign, as in --chaos=7");
                } else if self.command.get(1).is_some_and(|word| word == "--") {
                    note(
                        "linarite: it was taken for the command, as the flag before it has no value",
                    );
                }
                // The statuses that a shell gives.
                return Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound {
                    127
                } else {
                    126
                }));
            }
        };
        // After the spawn, so that the command keeps the limits that it would have had.
        signals::prepare_to_serve();
        let finished = async {
            loop {
                tokio::select! {
                    status = child.wait() => break status,
                    signal = signals.next() => signals::pass_on(&signal, &mut child),
                }
            }
        };
        let status = signals::shell_status(server.run(finished).await?);
        let findings = engine.findings_of_run().into_list();
        STDERR.push_last(&self.verdict.report(&findings, "linarite: "));
        if let Some(managed) = managed {
            STDERR.push_last(&identity::report(&managed.needs()));
        }
        let chaos = engine.commons.fault_plan.chaos.as_ref();
        if (self.verdict.check || chaos.is_some()) && metrics.is_empty() {
            note(
                "linarite: no request came to this emulator, so only a pytest fixture or start() \
                 can have been checked; other code must use AZURE_STORAGE_CONNECTION_STRING",
            );
        }
        if let Some(chaos) = chaos {
            note(format_args!("linarite: {}", mischief::chaos_ended(chaos)));
        }
        if status == 0 && self.verdict.fails(&findings) {
            note("linarite: --check fails this run for its findings; --allow KIND excuses a kind");
            return Ok(ExitCode::FAILURE);
        }
        let Ok(status) = u8::try_from(status) else {
            // Windows has codes of 32 bits, which an `ExitCode` cannot hold.
            log::logger().flush();
            STDERR.flush_while_read();
            process::exit(status)
        };
        Ok(status.into())
    }
}
