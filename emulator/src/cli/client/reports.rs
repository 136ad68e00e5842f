//! `linarite history`, `findings` and `requests`: what has happened in an account.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::{
    options::Target,
    output::{self, plain},
};
use crate::{
    accounts::findings::Finding, cli::verdict::Verdict, client::console::note,
    queues::model::QueueName,
};

/// To the millisecond.
fn time(value: &Value) -> String {
    format!("{:.23}Z", plain(value))
}

#[derive(Args)]
pub(in crate::cli) struct History {
    /// The queue that holds the message, or held it
    queue: QueueName,
    /// The message's id
    id: Uuid,
    #[command(flatten)]
    target: Target,
}

impl History {
    pub(super) async fn run(self) -> Result<()> {
        #[derive(Deserialize)]
        struct Story {
            events: Vec<Value>,
            complete: bool,
        }
        let Self { queue, id, target } = self;
        let story: Story =
            target.control()?.get(&format!("queues/{queue}/messages/{id}/history")).await?;
        if !story.complete {
            note(
                "events may be missing: the oldest are dropped, and none outlast a restart or an import",
            );
        }
        target.format.table(
            &story.events,
            ["TIME", "EVENT", "ATTEMPT", "LEASE", "CLIENT"],
            |event| {
                let lease = event.get("leaseSeconds").map(|seconds| format!("{seconds}s"));
                let [kind, attempt, client] =
                    ["type", "attempt", "client"].map(|name| plain(&event[name]));
                [time(&event["time"]), kind, attempt, lease.unwrap_or_default(), client]
            },
        )
    }
}

#[derive(Args)]
pub(in crate::cli) struct Findings {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    verdict: Verdict,
}

impl Findings {
    pub(super) async fn run(self) -> Result<ExitCode> {
        #[derive(Deserialize)]
        struct Answer {
            findings: Vec<Finding>,
        }
        let Answer { findings } = self.target.control()?.get("findings").await?;
        if self.target.format.is_json() || findings.is_empty() {
            self.target.format.line(&findings, "No findings")?;
        } else {
            output::write(self.verdict.report(&findings, "").as_bytes())?;
        }
        Ok(u8::from(self.verdict.fails(&findings)).into())
    }
}

#[derive(Args)]
pub(in crate::cli) struct Requests {
    /// Show only requests to this queue, container or table [default: all]
    name: Option<String>,
    /// Show only the latest this many [default: all that are kept, up to 1000]
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<usize>,
    /// Show only those that were refused or got no answer
    #[arg(long)]
    failed: bool,
    #[command(flatten)]
    target: Target,
}

impl Requests {
    pub(super) async fn run(self) -> Result<()> {
        #[derive(Deserialize)]
        struct Log {
            requests: Vec<Value>,
        }
        let Log { mut requests } = self.target.control()?.get("requests").await?;
        requests.retain(|request| {
            let has_failed = request["status"].as_u64().is_none_or(|status| {
                status >= 400 || status == 202 && !request["errorCode"].is_null()
            });
            let is_named = |name: &String| {
                request["queue"] == *name
                    || request["container"] == *name
                    || request["table"] == name.to_lowercase()
            };
            (has_failed || !self.failed) && self.name.as_ref().is_none_or(is_named)
        });
        let latest = &requests[requests.len().saturating_sub(self.count.unwrap_or(usize::MAX))..];
        self.target.format.table(
            latest,
            ["TIME", "OPERATION", "ON", "STATUS", "CAUSE"],
            request_row,
        )
    }
}

fn request_row(request: &Value) -> [String; 5] {
    let joined = |parts: &[&Value], separator| {
        parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(separator)
    };
    let status =
        if request["status"].is_null() { "closed".into() } else { plain(&request["status"]) };
    let cause = match joined(&[&request["errorCode"], &request["reason"]], ": ") {
        cause if cause.is_empty() && !request["fault"].is_null() => {
            format!("injected: {}", plain(&request["fault"]["effect"]))
        }
        cause => cause,
    };
    let place = joined(
        &[
            &request["queue"],
            &request["container"],
            &request["blob"],
            &request["table"],
            &request["entity"],
        ],
        "/",
    );
    [time(&request["time"]), plain(&request["operation"]), place, status, cause]
}
