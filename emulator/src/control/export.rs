//! An account's state as JSON, written while requests go on: whole, or visibly broken off.

use std::{
    io, mem,
    ops::Bound::{Excluded, Unbounded},
    pin::pin,
    sync::Arc,
};

use base64::prelude::*;
use futures_util::{TryStreamExt, stream};
use hyper::Response;
use serde::Serialize;
use tokio::sync::mpsc;

use super::reply;
use crate::{
    accounts::{Commons, content::ContentReader},
    azure::{ServiceKind, body, body::Body, forbidden_char},
    blobs::{
        model::Blob,
        seed::{ExportedBlob, ExportedContainer},
        store::BlobStore,
    },
    engine::Holdings,
    queues::{model::QueueName, seed::SeedMessage, store::QueueStore},
    tables::{odata::Json, store::TableStore},
};

const CHUNK_BYTES: usize = 64 * 1024;

struct Export {
    out: Vec<u8>,
    sender: mpsc::Sender<io::Result<Vec<u8>>>,
}

enum Halt {
    ClientLeft,
    /// Says what happened, so that the rest would not fit what has been sent.
    Overtaken(String),
    /// Says which blob has lost its content.
    Unreadable(String),
}

pub(super) fn stream(holdings: Arc<Holdings>) -> Response<Body> {
    let (sender, mut receiver) = mpsc::channel(1);
    let commons = holdings.account.commons.clone();
    tokio::spawn(async move {
        let mut export = Export { out: Vec::new(), sender };
        let problem = match export.account(&holdings).await {
            Ok(()) | Err(Halt::ClientLeft) => None,
            Err(Halt::Overtaken(cause)) => Some(format!("{cause}. Export again")),
            Err(Halt::Unreadable(cause)) => Some(format!("{cause}. Upload it again, or delete it")),
        };
        if let Some(problem) = problem {
            let why = format!("the export of {} failed: {problem}", holdings.account.name());
            log::warn!("{why}");
            // For whoever looks at the end of a file that is no JSON.
            export.out.extend(format!("\n{why}\n").bytes());
            export.flush().await.ok();
            export.sender.send(Err(io::Error::other(why))).await.ok();
        }
    });
    let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
    reply::content(
        reply::JSON,
        body::streamed(chunks.inspect_ok(move |_| commons.write_gathered())),
    )
}

impl Export {
    fn write(&mut self, before: &str, value: &impl Serialize) {
        self.out.extend(before.bytes());
        serde_json::to_writer(&mut self.out, value).expect("our types make JSON");
    }

    async fn flush(&mut self) -> Result<(), Halt> {
        self.sender.send(Ok(mem::take(&mut self.out))).await.or(Err(Halt::ClientLeft))?;
        tokio::task::yield_now().await;
        Ok(())
    }

    async fn flush_if_full(&mut self) -> Result<(), Halt> {
        if self.out.len() >= CHUNK_BYTES { self.flush().await } else { Ok(()) }
    }

    async fn account(&mut self, holdings: &Holdings) -> Result<(), Halt> {
        let store = &holdings.queues.store;
        let upheavals = store.upheavals();
        let check = || {
            if store.upheavals() == upheavals && holdings.account.check_exists().is_ok() {
                return Ok(());
            }
            Err(Halt::Overtaken("a reset, import, redrive or removal changed the account".into()))
        };
        self.out.push(b'{');
        if let Some(properties) = holdings.account.properties(ServiceKind::Queue) {
            self.write("\"properties\":", &properties);
            self.out.extend(b",\n");
        }
        self.out.extend(b"\"queues\":[");
        let mut separator = "\n";
        for name in store.names() {
            let written = self.queue(store, &name, separator).await;
            check()?;
            if written? {
                separator = ",\n";
            }
            self.flush_if_full().await?;
        }
        self.out.push(b']');
        let written = self.containers(&holdings.blobs.store).await;
        check()?;
        written?;
        self.tables(&holdings.tables.store).await?;
        check()?;
        self.out.extend(b"}\n");
        self.flush().await
    }

    /// One message a line, so that two exports can be compared. Returns `false` for a queue that
    /// was deleted before its turn.
    async fn queue(
        &mut self,
        store: &QueueStore,
        name: &QueueName,
        before: &str,
    ) -> Result<bool, Halt> {
        let settings = store.lock(name, |queue| {
            Ok((queue.edition(), queue.metadata().clone(), queue.policies().to_vec()))
        });
        let Ok((edition, metadata, policies)) = settings else { return Ok(false) };
        self.write(&format!("{before}{{\"name\":"), name);
        self.write(",\"metadata\":", &metadata);
        self.write(",\"policies\":", &policies);
        self.out.extend(b",\"messages\":[");
        let overtaken = || Halt::Overtaken(format!("the queue \"{name}\" was cleared or deleted"));
        let order = store.delivery_order(name).await.map_err(|_| overtaken())?;
        let (mut rest, mut separator) = (&order[..], "\n  ");
        while !rest.is_empty() {
            let step = store.visit(name, edition, rest, |message, note, now| {
                self.write(separator, &SeedMessage::describe(message, note, now));
                separator = ",\n  ";
            });
            rest = step.await.ok_or_else(overtaken)?;
            self.flush_if_full().await?;
        }
        self.out.extend(b"]}");
        Ok(true)
    }

    /// Writes nothing for an account that has never used Blob.
    async fn containers(&mut self, store: &BlobStore) -> Result<(), Halt> {
        if let Some(properties) = store.account.properties(ServiceKind::Blob) {
            self.write(",\n\"blobProperties\":", &properties);
        }
        let mut has_begun = false;
        for name in store.names() {
            let found =
                store.lock(&name, |locked| Ok((locked.id(), locked.head().clone(), locked.now)));
            let Ok((id, head, now)) = found else { continue };
            let before =
                if mem::replace(&mut has_begun, true) { ",\n" } else { ",\n\"containers\":[\n" };
            self.write_open(before, &ExportedContainer::describe(&name, &head, now));
            self.out.extend(b"\"blobs\":[");
            let mut last = None;
            loop {
                let next = store.lock(&name, |locked| {
                    let mut rest =
                        locked.blobs().range((last.clone().map_or(Unbounded, Excluded), Unbounded));
                    let next = rest.next().map(|(name, blob)| (name.clone(), blob.clone()));
                    Ok((locked.id() == id).then_some(next))
                });
                let deleted = || Halt::Overtaken(format!("the container \"{name}\" was deleted"));
                let Some((name, blob)) = next.ok().flatten().ok_or_else(deleted)? else { break };
                let before = if last.is_some() { ",\n  " } else { "\n  " };
                self.write_open(before, &ExportedBlob::describe(&name, &blob, now));
                self.content(&store.account.commons, &name, &blob).await?;
                last = Some(name);
            }
            self.out.extend(b"]}");
            self.flush_if_full().await?;
        }
        self.out.extend(has_begun.then_some(b']'));
        Ok(())
    }

    /// Each as it was at one moment. Writes nothing for an account that has never used Table.
    async fn tables(&mut self, store: &TableStore) -> Result<(), Halt> {
        if let Some(properties) = store.account.properties(ServiceKind::Table) {
            self.write(",\n\"tableProperties\":", &properties);
        }
        let mut has_begun = false;
        for (name, table) in store.shelf.each(|slot| slot.item.clone()) {
            let before =
                if mem::replace(&mut has_begun, true) { ",\n" } else { ",\n\"tables\":[\n" };
            self.write(&format!("{before}{{\"name\":"), &name);
            self.write(",\"policies\":", &table.policies);
            self.out.extend(b",\"entities\":[");
            let mut before = "\n  ";
            for (key, entity) in table.entities() {
                let mut json = Json::behind(mem::take(&mut self.out));
                json.raw(mem::replace(&mut before, ",\n  "));
                json.exported(key, entity);
                self.out = json.finish();
                self.flush_if_full().await?;
            }
            self.out.extend(b"]}");
            self.flush_if_full().await?;
        }
        self.out.extend(has_begun.then_some(b']'));
        Ok(())
    }

    /// Writes an object, and leaves it open for more fields.
    fn write_open(&mut self, before: &str, object: &impl Serialize) {
        self.write(before, object);
        self.out.pop();
        self.out.push(b',');
    }

    /// A short text stays readable. Anything else goes in pieces, so that an import can stream it.
    async fn content(
        &mut self,
        commons: &Arc<Commons>,
        name: &str,
        blob: &Blob,
    ) -> Result<(), Halt> {
        let mut chunks =
            pin!(ContentReader::new(commons, blob.pieces(0..blob.size())).into_stream());
        let unreadable =
            |error| Halt::Unreadable(format!("the blob {name:?} cannot be read: {error}"));
        let mut chunk = chunks.try_next().await.map_err(unreadable)?;
        let first = chunk.as_deref().unwrap_or_default();
        if let Ok(text) = str::from_utf8(first)
            && first.len() as u64 == blob.size()
            && forbidden_char(text).is_none()
        {
            self.write("\"text\":", &text);
        } else {
            let mut before = "\"base64\":[";
            while let Some(bytes) = chunk {
                self.write(mem::replace(&mut before, ",\n    "), &BASE64_STANDARD.encode(bytes));
                self.flush_if_full().await?;
                chunk = chunks.try_next().await.map_err(unreadable)?;
            }
            self.out.push(b']');
        }
        self.out.push(b'}');
        self.flush_if_full().await
    }
}
