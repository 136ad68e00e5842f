//! Every state that a crash may go back to, and the earliest that each kind of crash may.

use std::time::Duration;

use super::super::State;
use crate::azure::Timestamp;

/// How far the time after a restart may fall short of the last write's.
pub(super) const CLOCK_SLACK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Crash {
    Kill,
    PowerLoss,
}

pub(super) struct Ledger {
    /// With the time of the write that led to each. They keep their expired messages.
    states: Vec<(State, Timestamp)>,
    /// The last state that was handed to the system, and the last that was promised to be on disk.
    pub(super) written: usize,
    pub(super) durable: usize,
}

/// What is left of a state at this time of the server's timeline.
pub(super) fn unexpired(mut state: State, time: Timestamp) -> State {
    for (settings, queues, ..) in state.values_mut() {
        for (.., messages) in queues.values_mut() {
            messages.retain(|(_, message)| message.expires_at > time + settings.clock_offset);
        }
    }
    state
}

impl Ledger {
    pub(super) fn new(first: State) -> Self {
        Self { states: vec![(first, Timestamp::default())], written: 0, durable: 0 }
    }

    pub(super) fn last(&self) -> usize {
        self.states.len() - 1
    }

    pub(super) fn state(&self) -> &State {
        &self.states[self.last()].0
    }

    pub(super) fn push(&mut self, time: Timestamp, change: impl FnOnce(&mut State)) {
        let mut state = self.state().clone();
        change(&mut state);
        if state != *self.state() {
            self.states.push((state, time));
        }
    }

    /// Checks that a restart found one of the states that it may, and says which. Messages that
    /// had expired by `latest` may be there or not.
    pub(super) fn find(&self, crash: Crash, found: &State, latest: Timestamp) -> usize {
        let earliest = if crash == Crash::Kill { self.written } else { self.durable };
        let live = |state: &State| unexpired(state.clone(), latest + CLOCK_SLACK);
        let wanted = live(found);
        let Some(index) = (earliest..=self.last()).find(|&at| live(&self.states[at].0) == wanted)
        else {
            let (first, last) = (live(&self.states[earliest].0), live(self.state()));
            panic!(
                "after a {crash:?} it has\n{wanted:?}\nwhich is not between\n{first:?}\nand\n{last:?}"
            );
        };
        index
    }

    /// Goes on from the state that a restart found. Returns when that was written.
    pub(super) fn recover(&mut self, crash: Crash, found: State, latest: Timestamp) -> Timestamp {
        let index = self.find(crash, &found, latest);
        let time = self.states[index].1;
        // What is written but not synced may still be lost, unless it is lost already.
        self.states.truncate(index + 1);
        self.states.push((found, time));
        self.written = self.last();
        if crash == Crash::PowerLoss {
            self.durable = self.last();
        }
        time
    }
}
