//! The commands that steer a running Linarite through its control API.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use futures_util::TryStreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::{Method, body::Frame};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    input,
    options::Target,
    output::{self, plain},
    progress,
    save::Spool,
};
use crate::{
    accounts::faults::EffectName,
    client::{
        console::{note, printable_json},
        http::body,
    },
    queues::model::QueueName,
    text::Span,
};

#[derive(Args)]
pub(in crate::cli) struct Clock {
    #[command(subcommand)]
    action: ClockAction,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum ClockAction {
    /// Move the clock forward, so that delays, leases and lifetimes end without waiting
    Advance {
        /// How far, such as 90s or 7d
        duration: Span,
    },
}

impl Clock {
    pub(super) async fn run(self) -> Result<()> {
        let ClockAction::Advance { duration } = self.action;
        let request = body(json!({"advance": duration}).to_string());
        let clock = self.target.control()?.call(Method::POST, "clock", request).await?;
        let (now, offset) = (plain(&clock["now"]), plain(&clock["offset"]));
        self.target.format.line(&clock, format_args!("It is {now:.19}Z, {offset} ahead"))
    }
}

#[derive(Args)]
pub(in crate::cli) struct Fault {
    #[command(subcommand)]
    action: FaultAction,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum FaultAction {
    /// Add a rule
    Add(Box<Rule>),
    /// List the rules, and how often each has fired
    List,
    /// Remove one rule, or all
    Clear {
        /// The rule to remove [default: all]
        id: Option<u64>,
    },
}

// The server checks the rule, and its errors name these fields.
#[derive(Args, Serialize)]
#[expect(clippy::doc_markdown, reason = "this is the help text")]
struct Rule {
    /// What happens to a matching request
    effect: EffectName,
    /// Match only this operation, such as PutMessage or GetBlob
    #[arg(long, value_name = "NAME")]
    operation: Option<String>,
    /// Match only queues of this name, in which * and ? are wildcards
    #[arg(long, value_name = "PATTERN")]
    queue: Option<String>,
    /// Match only Blob requests, in containers of this name, in which * and ? are wildcards
    #[arg(long, value_name = "PATTERN", conflicts_with = "queue")]
    // Left out, like `service`, since a server without Blob refuses even a null.
    #[serde(skip_serializing_if = "Option::is_none")]
    container: Option<String>,
    /// Match only Table requests, in tables of this name, in which * and ? are wildcards
    #[arg(long, value_name = "PATTERN", conflicts_with_all = ["queue", "container"])]
    #[serde(skip_serializing_if = "Option::is_none")]
    table: Option<String>,
    /// Match this service [default: the one that the rest implies, or else queue]
    #[arg(long, value_parser = ["queue", "blob", "table"])]
    #[serde(skip_serializing_if = "Option::is_none")]
    service: Option<String>,
    /// For error: ServerBusy (the default), OperationTimedOut or InternalError
    #[arg(long)]
    code: Option<String>,
    /// For delay: how long
    #[arg(long, value_name = "DURATION")]
    delay: Option<Span>,
    /// For throttle: the requests a second that each queue, container or table may take
    #[arg(long, value_name = "N")]
    rate: Option<u32>,
    /// Fire at most this often
    #[arg(long, value_name = "N")]
    times: Option<u64>,
    /// Fire for this share of the matching requests, from 0 to 1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    probability: Option<f64>,
    /// Make the random choices repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

/// JSON would turn `NaN` into no value at all, which means always.
fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected 0 to 1")
}

impl Fault {
    pub(super) async fn run(self) -> Result<()> {
        let (control, format) = (self.target.control()?, self.target.format);
        match self.action {
            FaultAction::Add(rule) => {
                let rule = control.call(Method::POST, "faults", body(serde_json::to_vec(&rule)?));
                let rule = rule.await?;
                format.line(&rule, format_args!("Added fault rule {}", rule["id"]))
            }
            FaultAction::List => {
                let answer = control.call(Method::GET, "faults", body("")).await?;
                let rules = answer["faults"].as_array().context("the answer lists no faults")?;
                let titles = ["ID", "EFFECT", "OPERATION", "QUEUE", "FIRED", "SETTINGS"];
                format.table(rules, titles, fault_row)
            }
            FaultAction::Clear { id } => {
                let (path, text) = match id {
                    Some(id) => (format!("faults/{id}"), format!("Removed fault rule {id}")),
                    None => ("faults".into(), "Removed all fault rules".into()),
                };
                control.call(Method::DELETE, &path, body("")).await?;
                format.deed(&json!({}), text, &control.target())
            }
        }
    }
}

fn fault_row(rule: &Value) -> [String; 6] {
    let field = |name| rule.get(name).map_or_else(|| "*".into(), plain);
    let settings =
        ["service", "container", "table", "code", "delay", "rate", "times", "probability", "seed"]
            .into_iter()
            .filter_map(|name| Some(format!("{name}={}", plain(rule.get(name)?))));
    let settings = settings.collect::<Vec<_>>().join(" ");
    let queue = if rule.get("service").is_some_and(|service| service != "queue") {
        "-".into()
    } else {
        field("queue")
    };
    [field("id"), field("effect"), field("operation"), queue, field("fired"), settings]
}

#[derive(Args)]
pub(in crate::cli) struct Reset {
    #[command(flatten)]
    target: Target,
}

impl Reset {
    pub(super) async fn run(self) -> Result<()> {
        let control = self.target.control()?;
        control.call(Method::POST, "reset", body("")).await?;
        self.target.format.deed(&json!({}), "Reset the account", &control.target())
    }
}

#[derive(Args)]
pub(in crate::cli) struct Export {
    /// The file to write, or - for standard output
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    target: Target,
}

impl Export {
    pub(super) async fn run(self) -> Result<()> {
        let mut lines = self.target.control()?.lines("state").await?;
        let advice = "the export is incomplete, as after a reset or an import during it; try again";
        if self.file.as_path() == "-" {
            while let Some(line) = lines.next().await.context(advice)? {
                output::write((printable_json(&line) + "\n").as_bytes())?;
            }
            return Ok(());
        }
        let (mut spool, progress) = (Spool::new(&self.file)?, progress::bytes(None));
        let name = self.file.display();
        let unchanged = || format!("{name} is unchanged: {advice}");
        while let Some(line) = lines.next().await.with_context(unchanged)? {
            spool.write((printable_json(&line) + "\n").as_bytes())?;
            progress.inc(line.len() as u64 + 1);
        }
        spool.save()?;
        progress.finish_and_clear();
        self.target.format.line(&json!({}), format_args!("Exported the account to {name}"))
    }
}

#[derive(Args)]
pub(in crate::cli) struct Import {
    /// The file to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    target: Target,
}

impl Import {
    pub(super) async fn run(self) -> Result<()> {
        let (control, source) = (self.target.control()?, input::open(&self.file)?);
        let progress = progress::bytes(input::size(&self.file));
        let frames = input::chunks(progress.wrap_read(source)).map_ok(Frame::data);
        let imported = control.call(Method::PUT, "state", StreamBody::new(frames).boxed_unsync());
        let imported = imported.await;
        progress.finish_and_clear();
        imported.context("cannot import")?;
        self.target.format.deed(
            &json!({}),
            "Imported the account's queues, containers and tables",
            &control.target(),
        )
    }
}

#[derive(Args)]
pub(in crate::cli) struct Watch {
    /// Show only this queue [default: all]
    queue: Option<QueueName>,
    #[command(flatten)]
    target: Target,
}

impl Watch {
    pub(super) async fn run(self) -> Result<()> {
        let mut lines = self.target.control()?.lines("events").await?;
        note(format_args!("watching {}", self.queue.as_deref().unwrap_or("all queues")));
        while let Some(line) = lines.next().await? {
            let Some(data) = line.strip_prefix("data: ") else { continue };
            let event: Value = serde_json::from_str(data).context("an event is not JSON")?;
            let [time, queue, kind, id, text, count] =
                ["time", "queue", "type", "id", "text", "count"].map(|name| plain(&event[name]));
            if kind == "missed" {
                self.target.format.line(&event, format_args!("({count} events were missed)"))?;
            } else if self.queue.as_deref().is_none_or(|only| only == queue) {
                let line = format!("{time:.23}Z  {queue}  {kind:8}  {id}  {text}");
                self.target.format.line(&event, line.trim_end_matches(' '))?;
            }
        }
        bail!("the server stopped, or the account was removed")
    }
}
