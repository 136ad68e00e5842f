//! Stores the small uploads that arrive together as one batch, since a file and its syncs cost
//! several times as much as the rest of such a request.

use std::{mem, sync::Arc};

use bytes::Bytes;
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::{sync::oneshot, task::spawn_blocking};

use crate::{
    accounts::{
        Commons, Refusal,
        content::{Batch, ContentWriter, Written},
    },
    azure::{Code, Error},
};

/// A file stays until the last of its blobs goes, so this is the most that one holds on to.
const MAX_FILE_BYTES: usize = 64 * 1024;

type Answer = oneshot::Sender<Result<Written, Refusal>>;

/// One for all accounts.
#[derive(Default)]
pub(crate) struct SmallUploads {
    waiting: Mutex<Vec<(Bytes, Answer)>>,
    /// Held while a batch is stored, during which the next one gathers.
    turn: Mutex<()>,
}

impl SmallUploads {
    pub(crate) const MAX_BYTES: usize = 8 * 1024;

    /// `bytes` will take the place of `replaced` bytes.
    pub(crate) async fn store(
        self: &Arc<Self>,
        commons: &Arc<Commons>,
        bytes: Bytes,
        replaced: u64,
    ) -> Result<Written, Error> {
        if commons.journal.is_none() {
            let mut writer = ContentWriter::new(commons);
            writer.reserve(bytes.len() as u64, replaced)?;
            return Ok(writer.write(&bytes).and_then(|()| writer.finish())?);
        }
        let (sender, outcome) = oneshot::channel();
        let is_first = {
            let mut waiting = self.waiting.lock();
            waiting.push((bytes, sender));
            waiting.len() == 1
        };
        if is_first {
            let (uploads, commons) = (self.clone(), commons.clone());
            spawn_blocking(move || uploads.store_waiting(&commons));
        }
        let stopped = |_| Error::explained(Code::InternalError, "the server is stopping");
        Ok(outcome.await.map_err(stopped)??)
    }

    fn store_waiting(&self, commons: &Arc<Commons>) {
        let _turn = self.turn.lock();
        let mut waiting = mem::take(&mut *self.waiting.lock());
        while !waiting.is_empty() {
            let mut total = 0;
            let overflows = |(bytes, _): &(Bytes, _)| {
                total += bytes.len();
                total > MAX_FILE_BYTES
            };
            let count = waiting.iter().position(overflows).unwrap_or(waiting.len());
            store_and_answer(commons, waiting.drain(..count.max(1)).collect());
        }
    }
}

fn store_and_answer(commons: &Arc<Commons>, uploads: Vec<(Bytes, Answer)>) {
    let together = store_all(commons, uploads.iter().map(|(bytes, _)| bytes));
    let mut together = together.unwrap_or_default().into_iter();
    for (bytes, answer) in uploads {
        // One that does not fit must not take the others with it.
        let alone = || Ok(store_all(commons, [&bytes])?.remove(0));
        answer.send(together.next().map_or_else(alone, Ok)).ok();
    }
}

fn store_all<'a>(
    commons: &Arc<Commons>,
    contents: impl IntoIterator<Item = &'a Bytes>,
) -> Result<Vec<Written>, Refusal> {
    let mut batch = Batch::new(commons);
    let add = |bytes: &Bytes| {
        let mut writer = ContentWriter::new(commons);
        writer.write(bytes)?;
        batch.add(writer)
    };
    let written = contents.into_iter().map(add).try_collect()?;
    batch.seal().map(|()| written)
}
