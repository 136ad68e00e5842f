//! The time that leases, delays and lifetimes run on. It starts out as the wall clock's, and
//! takes no part in that clock's steps.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use crate::{azure::Timestamp, disk::Record, world::clock::Clock};

/// 250 ms. Less than this is the gap between reading two clocks, rather than a step.
const SMALLEST_STEP_TICKS: u64 = 2_500_000;
/// Writes carry the time this often, so a restart knows how late it was at least.
const RECORD_INTERVAL: Duration = Duration::from_secs(1);
const NEVER_RECORDED: i64 = i64::MIN;

/// How far the wall clock is ahead of the timeline, in ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Skew(pub(crate) i64);

impl Skew {
    /// A moment of the timeline, as a client's clock would name it.
    pub(crate) fn show(self, moment: Timestamp) -> Timestamp {
        if moment == Timestamp::NEVER {
            return moment;
        }
        Timestamp::from_ticks(moment.ticks().saturating_add(self.0))
    }
}

pub(crate) struct Timeline {
    clock: Arc<dyn Clock>,
    /// Its time when the clock's uptime was zero.
    origin: Timestamp,
    skew: AtomicI64,
    /// The times of the last reading and of the last record.
    latest: AtomicI64,
    recorded: AtomicI64,
    recorded_skew: AtomicI64,
}

impl Timeline {
    /// Goes on from the last recorded time and skew. Only the wall clock knows how long ago that
    /// was; if it has been set back beyond it, no time is taken to have passed.
    pub(super) fn resume(clock: Arc<dyn Clock>, last: Option<(Timestamp, Skew)>) -> Self {
        let (then, skew) = last.unwrap_or_default();
        let wall = clock.now();
        let now = Skew(skew.0.saturating_neg()).show(wall).max(then);
        Self {
            origin: now - clock.uptime(),
            clock,
            skew: (wall.ticks() - now.ticks()).into(),
            latest: now.ticks().into(),
            recorded: NEVER_RECORDED.into(),
            recorded_skew: skew.0.into(),
        }
    }

    /// Also notices a step of the wall clock.
    pub(crate) fn now(&self) -> Timestamp {
        let read = || (self.origin + self.clock.uptime(), self.clock.now());
        let has_stepped = |(now, wall): (Timestamp, Timestamp)| {
            wall.ticks().abs_diff(self.skew().show(now).ticks()) >= SMALLEST_STEP_TICKS
        };
        let mut reading = read();
        // A thread that was held up between the two clocks sees a step too, but only once.
        if has_stepped(reading) {
            reading = read();
            if has_stepped(reading) {
                self.skew.store(reading.1.ticks() - reading.0.ticks(), Relaxed);
            }
        }
        self.latest.store(reading.0.ticks(), Relaxed);
        reading.0
    }

    /// What [`Self::now`] last gave, which saves reading the clocks again.
    pub(crate) fn latest(&self) -> Timestamp {
        Timestamp::from_ticks(self.latest.load(Relaxed))
    }

    /// As of the last [`Self::now`].
    pub(crate) fn skew(&self) -> Skew {
        Skew(self.skew.load(Relaxed))
    }

    pub(crate) fn has_unrecorded_step(&self) -> bool {
        self.skew().0 != self.recorded_skew.load(Relaxed)
    }

    pub(crate) fn to_record(&self) -> Record<'static> {
        Record::Clock { time: self.latest.load(Relaxed), skew: self.skew().0 }
    }

    /// Has `write` store the time along with its own records, if that is due.
    pub(super) fn record_with<E>(
        &self,
        write: impl FnOnce(Option<Record<'static>>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (time, skew) = (self.latest.load(Relaxed), self.skew().0);
        let next = Timestamp::from_ticks(self.recorded.load(Relaxed)) + RECORD_INTERVAL;
        if time < next.ticks() && !self.has_unrecorded_step() {
            return write(None);
        }
        write(Some(Record::Clock { time, skew }))?;
        self.recorded.store(time, Relaxed);
        self.recorded_skew.store(skew, Relaxed);
        Ok(())
    }
}
