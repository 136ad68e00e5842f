//! A handler that is a program, run once for each message.

use std::{env, ffi::OsString, io, path::PathBuf};

use anyhow::{Context, ensure};

use super::{
    job::{Job, Outcome},
    last_words::Relay,
    process::{Group, find_program, input_holding, is_batch_file},
};

pub(crate) struct Command {
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Command {
    pub(crate) fn new(words: &[OsString]) -> anyhow::Result<Self> {
        let (name, arguments) = words.split_first().context("there is no command to run")?;
        let program = find_program(name, &env::current_dir()?)?;
        let has_break = |word: &OsString| word.to_string_lossy().contains(['\r', '\n']);
        ensure!(
            !(is_batch_file(&program) && arguments.iter().any(has_break)),
            "cannot start {}: a batch file takes no argument with a line break",
            name.display()
        );
        Ok(Self { program, arguments: arguments.into() })
    }

    pub(super) async fn run(&self, job: &Job<'_>) -> Outcome {
        let (mut group, relay) = match self.spawn(job) {
            Ok(started) => started,
            Err(error) => {
                let what = format!("cannot start {}", self.program.display());
                return Outcome::CannotRun(anyhow::Error::new(error).context(what));
            }
        };
        let ended = group.wait().await;
        if let Some(relay) = relay {
            relay.finish().await;
        }
        match ended {
            Ok(status) if status.success() => Outcome::Succeeded,
            Ok(status) => Outcome::Failed(status.to_string()),
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    fn spawn(&self, job: &Job<'_>) -> io::Result<(Group, Option<Relay>)> {
        let variables = job.facts().map(|(name, value)| {
            (format!("LINARITE_{}", name.to_uppercase().replace('-', "_")), value)
        });
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.arguments).envs(variables).stdin(input_holding(&job.body)?);
        let (errors, relay) = job.last_words.map(|words| words.listen()).transpose()?.unzip();
        command.stderr(errors.unwrap_or_else(std::process::Stdio::inherit));
        Ok((Group::spawn(command)?, relay))
    }
}
