//! What all accounts of one server share.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{
    Memory, Refusal, Skew, faults::FaultPlan, right_of_way::RightOfWay, timeline::Timeline,
};
use crate::{
    azure::Timestamp,
    disk::{Journal, Record, Room},
    world::World,
};

pub(crate) struct Commons {
    pub(crate) world: World,
    pub(crate) timeline: Timeline,
    /// `None` in memory.
    pub(crate) journal: Option<Journal>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) strict: bool,
    pub(crate) fault_plan: Arc<FaultPlan>,
    pub(crate) right_of_way: RightOfWay,
    next_id: AtomicU64,
}

impl Commons {
    pub(crate) fn new(
        world: World,
        journal: Option<Journal>,
        last_time: Option<(Timestamp, Skew)>,
        memory_limit: usize,
        strict: bool,
        fault_plan: FaultPlan,
    ) -> Self {
        Self {
            timeline: Timeline::resume(world.clock.clone(), last_time),
            world,
            journal,
            memory: Memory::new(memory_limit).into(),
            strict,
            fault_plan: fault_plan.into(),
            right_of_way: RightOfWay::default(),
            next_id: AtomicU64::new(0),
        }
    }

    /// Writes a change down, which comes after deciding on it and before applying it.
    pub(crate) fn record<'a>(
        &self,
        records: impl IntoIterator<Item = Record<'a>>,
    ) -> Result<(), Refusal> {
        self.record_in(records, Room::Asked)
    }

    pub(crate) fn record_in<'a>(
        &self,
        records: impl IntoIterator<Item = Record<'a>>,
        room: Room,
    ) -> Result<(), Refusal> {
        let Some(journal) = &self.journal else { return Ok(()) };
        let mut records = records.into_iter().peekable();
        if records.peek().is_none() {
            return Ok(());
        }
        Ok(self
            .timeline
            .record_with(|time| journal.append_in(time.into_iter().chain(records), room))?)
    }

    /// Writes down a step of the wall clock, which a restart would take for time gone by.
    pub(crate) fn record_clock_step(&self) {
        self.timeline.now();
        if let Some(journal) = self.journal.as_ref().filter(|_| self.timeline.has_unrecorded_step())
        {
            // Tried again with the next write or call.
            self.timeline.record_with(|time| journal.append(time)).ok();
        }
    }

    /// Waits until the writes so far are as safe as `--fsync` promises.
    pub(crate) async fn durable(&self) -> Result<(), Refusal> {
        match &self.journal {
            Some(journal) => Ok(journal.durable().await?),
            None => Ok(()),
        }
    }

    /// For whatever shows the state: a kill must not take back a change that was seen, although the
    /// request that made it still waits for its round to end.
    pub(crate) fn write_gathered(&self) {
        if let Some(journal) = &self.journal {
            journal.write_gathered();
        }
    }

    /// A number to stand for something in records.
    pub(crate) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    /// Keeps [`Self::new_id`] from giving out the numbers below `first_free`.
    pub(crate) fn reserve_ids(&self, first_free: u64) {
        self.next_id.fetch_max(first_free, Relaxed);
    }
}
