//! The threads that sync the journal and compact the data folder.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::Engine;
use crate::disk::{DiskError, Journal, Record};

/// A folder smaller than this is never worth compacting.
const MIN_COMPACTION_BYTES: u64 = 16 << 20;
/// The wait after a failed compaction, which most likely found the disk full.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// The wait doubles up to this, since each try fills the disk again for a moment.
const MAX_RETRY_AFTER: Duration = Duration::from_mins(5);

/// Makes a last sync and stops when dropped.
pub(crate) struct Upkeep {
    engine: Arc<Engine>,
    thread: Option<JoinHandle<()>>,
}

impl Upkeep {
    pub(crate) fn start(engine: &Arc<Engine>) -> io::Result<Self> {
        let worker = engine.clone();
        let spawn =
            || thread::Builder::new().name("linarite-sync".into()).spawn(move || worker.keep_up());
        let thread = engine.store.journal.is_some().then(spawn).transpose()?;
        Ok(Self { engine: engine.clone(), thread })
    }
}

impl Drop for Upkeep {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.engine.journal().close();
            thread.join().ok();
        }
    }
}

impl Engine {
    pub(super) fn journal(&self) -> &Journal {
        self.store.journal.as_ref().expect("upkeep runs only with a data folder")
    }

    /// Looks every second, writes or none: expiry and restarts also leave a folder too large.
    fn keep_up(&self) {
        let journal = self.journal();
        // The folder's size, and the journal's count of bytes when that was measured.
        let measure = || (journal.bytes_on_disk().unwrap_or(0), journal.bytes_appended());
        let mut measured = None;
        // The counts that the last compaction began with. Until they change, another is no use.
        let mut compacted = None;
        // When the last compaction failed, and how long to wait.
        let mut failure: Option<(Instant, Duration)> = None;
        thread::scope(|scope| {
            let mut compaction: Option<thread::ScopedJoinHandle<'_, _>> = None;
            loop {
                if let Some(done) = compaction.take_if(|running| running.is_finished()) {
                    measured = None;
                    let waited = failure.take().map_or(Duration::ZERO, |(_, wait)| wait);
                    if let Ok(Err(error)) = done.join() {
                        log::error!("compaction failed and will be tried again: {error}");
                        let wait = (2 * waited).clamp(RETRY_AFTER, MAX_RETRY_AFTER);
                        (compacted, failure) = (None, Some((Instant::now(), wait)));
                    }
                }
                let (bytes, before) = *measured.get_or_insert_with(measure);
                let (appended, live) =
                    (journal.bytes_appended(), self.store.footprint.load(Relaxed) as u64);
                let due = if journal.is_untrusted() {
                    failure.is_none_or(|(at, _)| at.elapsed() >= RETRY_AFTER)
                } else {
                    bytes + appended - before > MIN_COMPACTION_BYTES.max(2 * live)
                        && compacted != Some((appended, live))
                        && failure.is_none_or(|(at, wait)| at.elapsed() >= wait)
                };
                if due && compaction.is_none() {
                    compacted = Some((appended, live));
                    compaction = thread::Builder::new().spawn_scoped(scope, || self.compact()).ok();
                }
                let open = journal.wait_for_writes();
                journal.sync();
                if !open {
                    break;
                }
            }
        });
    }

    fn compact(&self) -> Result<(), DiskError> {
        // Waits its turn, since under a stream of resets the lock is never free.
        let staging = self.store.staging.lock();
        let generation = self.journal().rotate()?;
        drop(staging);
        self.write_snapshot(generation, || {})
    }

    /// Copies all state while requests go on, one short lock hold at a time. The copy is
    /// blurred, and replaying the journal of `generation` over it sets it right. `step` is
    /// called wherever the files have changed.
    pub(super) fn write_snapshot(
        &self,
        generation: u64,
        mut step: impl FnMut(),
    ) -> Result<(), DiskError> {
        let journal = self.journal();
        let mut draft = journal.draft()?;
        let mut queues = Vec::new();
        for account in self.accounts.read().values() {
            let holdings = account.holdings.read();
            draft.push_account(account.name(), &account.stored_keys, &holdings.settings);
            queues.extend(
                holdings
                    .queues
                    .iter()
                    .map(|(name, slot)| (account.clone(), name.clone(), slot.clone())),
            );
        }
        for (account, name, slot) in queues {
            let queue = slot.queue.lock();
            draft.push(&Record::queue(slot.id, account.name(), &name, &queue, false));
            let mut left = 0..queue.next_seq();
            drop(queue);
            loop {
                draft.write_if_full()?;
                step();
                if journal.is_closing() {
                    return Ok(());
                }
                if left.is_empty() {
                    break;
                }
                let queue = slot.queue.lock();
                let unwritten = queue
                    .by_arrival(left.start)
                    .take_while(|entry| entry.0 < left.end)
                    .find(|&(seq, message)| {
                        let full = draft.is_full();
                        if !full {
                            draft.push(&Record::put(slot.id, seq, message));
                        }
                        full
                    });
                left.start = unwritten.map_or(left.end, |(seq, _)| seq);
            }
        }
        journal.install(draft, generation, step)
    }
}
