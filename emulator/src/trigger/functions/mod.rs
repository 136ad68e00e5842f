//! Hosts the queue-triggered functions of an Azure Functions app with a custom handler.

mod app;
mod bindings;
mod config;
mod host_json;
mod payload;
mod reply;
mod settings;
mod worker;

use std::sync::Arc;

use anyhow::Context;

pub(crate) use self::{app::App, worker::Worker};
use self::{
    bindings::{Output, Trigger},
    payload::BindingData,
    reply::Reply,
};
use super::{
    Host,
    handler::{Delivery, accepted},
};
use crate::client::{Encoding, Schedule, console::note};

/// A handler that is one function of an app.
pub(crate) struct Function {
    name: String,
    trigger: Trigger,
    outputs: Vec<Output>,
    encoding: Encoding,
    worker: Arc<Worker>,
}

impl Function {
    pub(super) async fn ready(&self) -> anyhow::Result<()> {
        self.worker.port().await.map(drop)
    }

    pub(super) async fn invoke(&self, delivery: &Delivery<'_>, host: &Host) -> anyhow::Result<()> {
        let data = BindingData::new(&self.name, delivery.message, &delivery.body);
        let payload = data.payload(&self.trigger, &delivery.body)?;
        let answer = accepted(self.worker.invoke(&self.name, payload.to_string().into()).await?)?;
        let reply = Reply::parse(&answer)?;
        for line in reply.logs.iter().flat_map(|log| log.lines()) {
            note(format_args!("{}: {line}", self.name));
        }
        // All are checked before any is written, so that retrying a bad reply duplicates nothing.
        let mut writes = Vec::new();
        let binds_return = self.outputs.iter().any(|output| output.name == reply::RETURN);
        for output in &self.outputs {
            let mut plan = || {
                for body in reply.messages(&output.name, binds_return)? {
                    let text = self.encoding.encode(body.as_bytes()).map_err(anyhow::Error::msg)?;
                    writes.push((output, data.queue_name(&output.queue)?, text));
                }
                anyhow::Ok(())
            };
            plan().with_context(|| format!("the output {}", output.name))?;
        }
        for (output, queue, text) in writes {
            let written = output.client.put_creating(&queue, &text, Schedule::default()).await;
            written
                .with_context(|| format!("cannot write the output {} to {queue}", output.name))?;
            host.wake(&queue);
        }
        Ok(())
    }
}
