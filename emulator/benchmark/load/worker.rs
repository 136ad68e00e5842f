//! One connection's share of a run. It stops at its first wrong answer.

use std::{cell::RefCell, collections::HashSet, io::Write, rc::Rc};

use tokio::time::{Instant, timeout_at};

use crate::{GRACE, Options, Result, Workload, client::Client, tables};

/// Longer than any run, so a second delivery is always a fault.
const LEASE_SECONDS: &str = "3600";

/// Every message's text starts with a unique key in 32 hex digits.
type Key = u128;

#[derive(Default)]
pub(crate) struct Tally {
    started: usize,
    delivered: HashSet<Key>,
    /// How long each answered request took.
    pub(crate) micros: Vec<u32>,
    pub(crate) errors: Vec<String>,
}

pub(crate) struct Run {
    pub(crate) options: Options,
    /// Each queue's path, ending in `/messages`, or how the paths of a container's blobs start.
    pub(crate) paths: Vec<String>,
    pub(crate) first_key: Key,
    pub(crate) deadline: Instant,
    pub(crate) tally: RefCell<Tally>,
}

pub(crate) struct Worker {
    pub(crate) run: Rc<Run>,
    pub(crate) client: Client,
}

fn element<'a>(xml: &'a str, open: &str) -> Result<&'a str> {
    let text = xml.split_once(open).and_then(|(_, rest)| rest.split_once('<'));
    Ok(text.ok_or_else(|| format!("no {open} in the response"))?.0)
}

impl Worker {
    pub(crate) async fn work(mut self) {
        let limit = self.run.deadline + GRACE;
        let outcome = match self.run.options.workload {
            Workload::Drain => timeout_at(limit, self.drain()).await,
            Workload::Put | Workload::Cycle => timeout_at(limit, self.produce()).await,
            Workload::Upload | Workload::Download => timeout_at(limit, self.transfer()).await,
            _ => timeout_at(limit, self.use_table()).await,
        };
        if let Err(error) = outcome.unwrap_or_else(|_| Err("no answer".into())) {
            self.run.tally.borrow_mut().errors.push(error.to_string());
        }
    }

    /// Times one request.
    async fn call(
        &mut self,
        (verb, expected): (&str, u16),
        path: &str,
        query: &[(&str, &str)],
        body: &[u8],
    ) -> Result {
        let start = Instant::now();
        let status = self.client.call(verb, path, query, body).await?;
        if status != expected {
            return Err(format!("{verb} returned {status}").into());
        }
        self.run.tally.borrow_mut().micros.push(start.elapsed().as_micros().try_into()?);
        Ok(())
    }

    /// Gets up to `count` messages and deletes each; returns whether there were any.
    async fn consume(&mut self, path: &str, count: &str) -> Result<bool> {
        let query = [("numofmessages", count), ("visibilitytimeout", LEASE_SECONDS)];
        self.call(("GET", 200), path, &query, b"").await?;
        let mut leases = Vec::new();
        for xml in str::from_utf8(&self.client.body)?.split("<QueueMessage>").skip(1) {
            let key = element(xml, "<MessageText>")?.get(..32).ok_or("a text is cut short")?;
            if !self.run.tally.borrow_mut().delivered.insert(Key::from_str_radix(key, 16)?) {
                return Err("a message was delivered twice".into());
            }
            let id = element(xml, "<MessageId>")?;
            leases.push((format!("{path}/{id}"), element(xml, "<PopReceipt>")?.to_owned()));
        }
        for (path, receipt) in &leases {
            self.call(("DELETE", 204), path, &[("popreceipt", receipt)], b"").await?;
        }
        Ok(!leases.is_empty())
    }

    /// Claims the next iteration, unless the time or the count has run out.
    fn ticket(&self) -> Option<usize> {
        let mut tally = self.run.tally.borrow_mut();
        (tally.started < self.run.options.count && Instant::now() < self.run.deadline).then(|| {
            tally.started += 1;
            tally.started - 1
        })
    }

    async fn produce(&mut self) -> Result {
        const OPEN: &str = "<QueueMessage><MessageText>";
        let run = self.run.clone();
        let text = "x".repeat(run.options.size as usize);
        let mut body = format!("{OPEN}{text}</MessageText></QueueMessage>").into_bytes();
        let delay = run.options.delay.to_string();
        let query: &[_] = if delay == "0" { &[] } else { &[("visibilitytimeout", &*delay)] };
        while let Some(ticket) = self.ticket() {
            let path = &run.paths[ticket % run.paths.len()];
            write!(&mut body[OPEN.len()..], "{:032x}", run.first_key + ticket as Key)?;
            self.call(("POST", 201), path, query, &body).await?;
            if run.options.workload == Workload::Cycle && !self.consume(path, "1").await? {
                return Err("no message after an acknowledged put".into());
            }
        }
        Ok(())
    }

    async fn transfer(&mut self) -> Result {
        let run = self.run.clone();
        let mut content = vec![b'x'; run.options.size as usize];
        self.client.sends_blobs = run.options.workload == Workload::Upload;
        while let Some(ticket) = self.ticket() {
            let path = format!("{}-{ticket}", run.paths[ticket % run.paths.len()]);
            write!(&mut content[..], "{ticket:032x}")?;
            if self.client.sends_blobs {
                self.call(("PUT", 201), &path, &[], &content).await?;
            } else {
                self.call(("GET", 200), &path, &[], b"").await?;
                if self.client.body != content {
                    return Err(format!("{path} has other content than was put").into());
                }
            }
        }
        Ok(())
    }

    async fn use_table(&mut self) -> Result {
        while let Some(ticket) = self.ticket() {
            let start = Instant::now();
            tables::call(&mut self.client, &self.run.options, ticket).await?;
            self.run.tally.borrow_mut().micros.push(start.elapsed().as_micros().try_into()?);
        }
        Ok(())
    }

    async fn drain(&mut self) -> Result {
        let run = self.run.clone();
        for path in &run.paths {
            while self.ticket().is_some() && self.consume(path, "32").await? {}
        }
        Ok(())
    }
}
