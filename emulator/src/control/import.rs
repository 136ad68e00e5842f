//! Replaces an account's state with JSON that is parsed as it arrives.

use std::{io, sync::Arc};

use bytes::Bytes;
use futures_util::stream;
use http_body_util::BodyExt;
use hyper::StatusCode;
use serde_json::json;
use tokio::{
    sync::{Semaphore, mpsc},
    time::timeout,
};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{
    call::{BODY_TIMEOUT, off_thread},
    reply::{self, Answer, Problem},
};
use crate::{
    accounts::Allowance,
    azure::body::{BadBody, MAX_BODY_BYTES, RequestBody},
    disk::Journal,
    engine::{Engine, Holdings, Inventory, Seed},
};

/// Each holds a thread. Enough for every worker of a parallel test run.
const MAX_IMPORTS: usize = 64;
/// JSON with its text escaped, or indented, or in UTF-16, is larger than what it describes.
const JSON_BYTES_PER_BYTE: u64 = 8;

pub(crate) struct Imports(Semaphore);

impl Default for Imports {
    fn default() -> Self {
        Self(Semaphore::new(MAX_IMPORTS))
    }
}

impl Imports {
    pub(super) async fn run(
        &self,
        engine: Arc<Engine>,
        holdings: Arc<Holdings>,
        is_preview: bool,
        body: impl RequestBody,
    ) -> Answer {
        let _turn = self.0.try_acquire().map_err(|_| {
            let why = format!("{MAX_IMPORTS} imports are under way, which is the limit");
            Problem::new(StatusCode::TOO_MANY_REQUESTS, why)
        })?;
        let memory = engine.commons.memory.import_limit().max(MAX_BODY_BYTES) as u64;
        // The content of blobs goes to the disk, if there is one.
        let room =
            memory.saturating_add(engine.commons.journal.as_ref().map_or(0, Journal::free_bytes));
        let (sender, mut receiver) = mpsc::channel(1);
        let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
        let source = SyncIoBridge::new(StreamReader::new(chunks));
        let import = off_thread(move || import(&engine, &holdings, is_preview, source));
        tokio::join!(import, feed(body, room.saturating_mul(JSON_BYTES_PER_BYTE), sender)).0
    }
}

/// Runs in the connection's task, which is the one that learns of a client's leaving.
async fn feed(mut body: impl RequestBody, limit: u64, parser: mpsc::Sender<io::Result<Bytes>>) {
    let mut read = 0_u64;
    let all = async {
        loop {
            if read.saturating_add(body.size_hint().lower()) > limit {
                let why = format!(
                    "the body is over {limit} bytes, eight times the memory limit and any free disk space"
                );
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
            }
            let Some(frame) = timeout(BODY_TIMEOUT, body.frame()).await? else { return Ok(()) };
            let data =
                frame.or(Err(io::Error::other(BadBody::Broken)))?.into_data().unwrap_or_default();
            read += data.len() as u64;
            parser.send(Ok(data)).await.ok();
        }
    };
    tokio::select! {
        biased;
        () = parser.closed() => {}
        fed = all => if let Err(error) = fed {
            parser.send(Err(error)).await.ok();
        }
    }
}

fn import(engine: &Engine, holdings: &Holdings, is_preview: bool, source: impl io::Read) -> Answer {
    let allowance = engine.commons.memory.allowance();
    let state = Seed::read_import(Metered(source, &allowance), &engine.commons, &allowance);
    allowance.verdict()?;
    if is_preview {
        let (before, after) = (Inventory::of_account(holdings), Inventory::of_seed(&state?));
        return Ok(reply::ok(&json!({"before": before, "after": after})));
    }
    engine.import(holdings, state?)?;
    Ok(reply::no_content())
}

struct Metered<'a, R>(R, &'a Allowance<'a>);

impl<R: io::Read> io::Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.read(length).map(|()| length)
    }
}
