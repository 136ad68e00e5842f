//! The flags and kinds of value that several client commands share.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use clap::Args;

use super::output::Format;
use crate::{
    azure::ServiceKind,
    client::{BlobClient, Client, ControlClient, Endpoint, Retry, whereabouts},
    queues::model::MAX_VISIBILITY,
    text::Span,
};

const CONNECTION_VARIABLE: &str = "AZURE_STORAGE_CONNECTION_STRING";
/// The service counts in whole seconds.
pub(super) const LEASES: RangeInclusive<Duration> = Duration::from_secs(1)..=MAX_VISIBILITY;
pub(super) const DELAYS: RangeInclusive<Duration> = Duration::ZERO..=MAX_VISIBILITY;

#[derive(Args)]
pub(super) struct Connection {
    /// The account to use, with a key or a SAS [default: the development account, at
    /// LINARITE_URL, or else LINARITE_HOST and LINARITE_PORT, or else 127.0.0.1:10001]
    // Not parsed by clap, whose errors would quote the key.
    #[arg(
        long,
        global = true,
        value_name = "STRING",
        env = CONNECTION_VARIABLE,
        hide_env_values = true,
        display_order = 100
    )]
    #[expect(clippy::doc_markdown, reason = "this is the help text")]
    connection_string: Option<String>,
}

fn endpoint_in(text: &str, service: ServiceKind) -> Result<Endpoint> {
    let parsed = text.parse().map_err(anyhow::Error::msg);
    let endpoint = parsed.and_then(|parsed| Endpoint::of(Arc::new(parsed), service));
    endpoint.context("cannot use the connection string")
}

impl Connection {
    /// An empty flag, as an unset shell variable gives, does not hide the flag's variable.
    fn given(&self) -> Option<String> {
        let sources = [self.connection_string.clone(), whereabouts::variable(CONNECTION_VARIABLE)];
        sources.into_iter().flatten().find(|text| !text.trim().is_empty())
    }

    fn text(&self) -> Result<String> {
        let by_variables = || whereabouts::connection_string(whereabouts::variable);
        self.given().map_or_else(by_variables, Ok)
    }

    pub(super) fn endpoint(&self) -> Result<Endpoint> {
        endpoint_in(&self.text()?, ServiceKind::Queue)
    }

    pub(super) async fn blob_client(&self) -> Result<BlobClient> {
        let endpoint = endpoint_in(&self.text()?, ServiceKind::Blob);
        if endpoint.is_ok() || self.given().is_some() {
            return BlobClient::new(endpoint?, Retry::Briefly);
        }
        // The usual Blob port may be another server's, so the one that the variables name is asked.
        let control =
            ControlClient::new(self.endpoint()?, whereabouts::variable("LINARITE_CONTROL_TOKEN"))?;
        let account: serde_json::Value = control
            .get("")
            .await
            .context("cannot ask the server for its Blob port; give a connection string")?;
        let text = account["connectionString"].as_str().unwrap_or("");
        BlobClient::new(endpoint_in(text, ServiceKind::Blob)?, Retry::Briefly)
    }

    pub(super) fn client(&self) -> Result<Client> {
        Client::new(self.endpoint()?, Retry::Briefly)
    }
}

// The flags of a command that needs the control API. A doc comment would become its help.
#[derive(Args)]
pub(super) struct Target {
    #[command(flatten)]
    pub(super) connection: Connection,
    /// The server's control token, if it has one
    #[arg(
        long,
        global = true,
        value_name = "TOKEN",
        env = "LINARITE_CONTROL_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true,
        display_order = 101
    )]
    control_token: Option<String>,
    #[command(flatten)]
    pub(super) format: Format,
}

impl Target {
    pub(super) fn control(&self) -> Result<ControlClient> {
        let token = self.control_token.clone().filter(|token| !token.is_empty());
        ControlClient::new(self.connection.endpoint()?, token)
    }
}

/// A parser for durations within `range`.
pub(super) fn span(
    range: RangeInclusive<Duration>,
) -> impl Fn(&str) -> Result<Span, String> + Clone {
    move |text| match text.parse()? {
        Span(span) if span < *range.start() => {
            Err(format!("the least is {}", Span(*range.start())))
        }
        Span(span) if span > *range.end() => Err(format!("the most is {}", Span(*range.end()))),
        span => Ok(span),
    }
}
