//! `linarite health`: a probe for scripts, and for a container that has no other program.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, builder::FalseyValueParser};
use hyper::{Request, StatusCode};
use serde_json::Value;

use super::output::Format;
use crate::{
    auth::{DEVELOPMENT_BLOB_PORT, DEVELOPMENT_PORT, DEVELOPMENT_TABLE_PORT},
    client::{
        Endpoint, Error, Trust, http,
        http::Http,
        whereabouts::{authority, variable},
    },
};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Args)]
pub(in crate::cli) struct Health {
    /// The server [default: where LINARITE_HOST and LINARITE_PORT put it, or else the endpoint in
    /// AZURE_STORAGE_CONNECTION_STRING, or else port 10001, and then Blob's 10000]
    #[arg(env = "LINARITE_URL")]
    #[expect(clippy::doc_markdown, reason = "this is the help text")]
    url: Option<String>,
    /// Check the server of this account instead
    #[arg(long, value_name = "STRING")]
    connection_string: Option<String>,
    #[arg(long, hide = true, env = "LINARITE_TLS", value_parser = FalseyValueParser::new())]
    tls: bool,
    #[command(flatten)]
    format: Format,
}

impl Health {
    pub(super) async fn run(self) -> Result<()> {
        let (http, mut failure) = (Http::unpooled(Trust::Anybody)?, None);
        for origins in self.origins()? {
            let mut is_vacant = true;
            for origin in origins {
                match probe(&http, &origin).await {
                    Ok(answer) => return self.format.line(&answer, format_args!("{origin} is up")),
                    Err(error) => {
                        is_vacant &= error.downcast_ref().is_some_and(Error::is_vacant);
                        failure = failure.or(Some(error));
                    }
                }
            }
            // A later port must not vouch for a server that is there and unwell.
            if !is_vacant {
                break;
            }
        }
        Err(failure.expect("there is at least one origin"))
    }

    /// Where to look: port by port, and the likeliest first.
    fn origins(&self) -> Result<Vec<Vec<String>>> {
        let of_account = |text: &str| {
            let endpoint: Endpoint = text.parse().context("cannot use the connection string")?;
            Ok(vec![vec![http::origin(&endpoint.url)]])
        };
        if let Some(text) = &self.connection_string {
            return of_account(text);
        }
        if let Some(url) = self.url.as_deref().filter(|url| !url.is_empty()) {
            let url =
                http::parse_url(url).map_err(|why| anyhow!("the server's address is {why}"))?;
            return Ok(vec![vec![http::origin(&url)]]);
        }
        let (host, port) = (variable("LINARITE_HOST"), variable("LINARITE_PORT"));
        if let (None, None, Some(text)) =
            (&host, &port, variable("AZURE_STORAGE_CONNECTION_STRING"))
        {
            return of_account(&text);
        }
        let host = host.as_deref().unwrap_or("127.0.0.1");
        let number = port.as_deref().map_or(Ok(DEVELOPMENT_PORT), str::parse);
        let mut authorities =
            vec![authority(host, number.context("LINARITE_PORT is not a port number")?)];
        // `azurite-blob` and `azurite-table` open only their own port. Who names only the queue port
        // means that one.
        for (service, usual) in [("BLOB", DEVELOPMENT_BLOB_PORT), ("TABLE", DEVELOPMENT_TABLE_PORT)]
        {
            let own_port = match variable(&format!("LINARITE_{service}_PORT")) {
                Some(text) => text.parse().ok(),
                None => port.is_none().then_some(usual),
            };
            let own_host = variable(&format!("LINARITE_{service}_HOST"));
            authorities
                .extend(own_port.map(|port| authority(own_host.as_deref().unwrap_or(host), port)));
        }
        // A flag can turn on HTTPS too, and a container's probe does not see the server's flags.
        let secure = self.tls || variable("LINARITE_CERT").is_some();
        let schemes = if secure { ["https", "http"] } else { ["http", "https"] };
        let origins = |authority| schemes.map(|scheme| format!("{scheme}://{authority}")).into();
        Ok(authorities.into_iter().map(origins).collect())
    }
}

async fn probe(http: &Http, origin: &str) -> Result<Value> {
    let request = Request::get(format!("{origin}/_linarite/health")).body(http::body(""))?;
    let answer = http.fetch_within(TIMEOUT, request).await?;
    ensure!(
        answer.status() != StatusCode::SERVICE_UNAVAILABLE,
        "{origin} is busy; a Linarite says that when it has too many connections"
    );
    let report: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
    ensure!(
        answer.status().is_success() && report["status"] == "ok",
        "{origin} answered {}, and not as a healthy Linarite does; check the scheme and port",
        answer.status()
    );
    Ok(report)
}
