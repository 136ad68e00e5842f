//! Finds connections that ask an empty queue again and again without a pause.

use std::{collections::HashMap, net::SocketAddr, time::Duration};

use crate::{accounts::Caller, queues::model::QueueName};

const MAX_RATE: f64 = 50.0;
const WINDOW: Duration = Duration::from_secs(1);
const SHORTEST_STREAK: Duration = Duration::from_secs(2);
/// A pause this long ends a streak, so that a burst is not averaged over the quiet after it.
const PAUSE: Duration = Duration::from_millis(500);
const MAX_POLLERS: usize = 4096;

/// Empty receives at too high a rate.
pub(super) struct Streak {
    pub(super) receives: u64,
    pub(super) length: Duration,
    /// How many of them have not been reported before.
    pub(super) new: u64,
}

/// Times are the clock's uptime, since moving an account's clock does not make a program pause.
struct Poller {
    start: Duration,
    last: Duration,
    receives: u64,
    reported: u64,
    /// The time, `receives` and the account's deliveries when the current window began.
    window: (Duration, u64, u64),
}

#[derive(Default)]
pub(super) struct Polling {
    pollers: HashMap<(SocketAddr, QueueName), Poller>,
    /// The messages that all callers have received.
    deliveries: u64,
    pruned_at: Duration,
}

impl Polling {
    pub(super) fn delivered(&mut self) {
        self.deliveries += 1;
    }

    pub(super) fn found_nothing(
        &mut self,
        caller: &Caller,
        queue: &QueueName,
        now: Duration,
    ) -> Option<Streak> {
        let Self { pollers, deliveries, pruned_at } = self;
        let key = (caller.address, queue.clone());
        if now >= *pruned_at + WINDOW {
            pollers.retain(|_, poller| now < poller.last + PAUSE);
            *pruned_at = now;
        }
        if pollers.len() == MAX_POLLERS && !pollers.contains_key(&key) {
            return None;
        }
        let window = (now, 0, *deliveries);
        let fresh = || Poller { start: now, last: now, receives: 0, reported: 0, window };
        let poller = pollers.entry(key).or_insert_with(fresh);
        if now >= poller.last + PAUSE {
            *poller = fresh();
        }
        (poller.last, poller.receives) = (now, poller.receives + 1);
        let (began, receives_before, deliveries_before) = poller.window;
        let elapsed = now.saturating_sub(began);
        if elapsed < WINDOW {
            return None;
        }
        // A worker with several queues and connections may look at each again for every message.
        let idle =
            (poller.receives - receives_before).saturating_sub(*deliveries - deliveries_before);
        if Duration::from_secs(idle).div_duration_f64(elapsed) <= MAX_RATE {
            *poller = fresh();
            return None;
        }
        poller.window = (now, poller.receives, *deliveries);
        let (receives, length) = (poller.receives, now.saturating_sub(poller.start));
        (length >= SHORTEST_STREAK).then(|| Streak {
            receives,
            length,
            new: receives - std::mem::replace(&mut poller.reported, receives),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::accounts::Peer;

    fn caller(port: u16) -> Arc<Caller> {
        Peer::new(([127, 0, 0, 1], port)).caller(None)
    }

    /// Polls at these milliseconds, and counts the receives that are reported.
    fn reported(
        times: impl Iterator<Item = u64>,
        mut poll: impl FnMut(&mut Polling, u64) -> (Arc<Caller>, String),
    ) -> u64 {
        let mut polling = Polling::default();
        let streaks = times.filter_map(|time| {
            let (caller, queue) = poll(&mut polling, time);
            polling.found_nothing(&caller, &queue.parse().unwrap(), Duration::from_millis(time))
        });
        streaks.map(|streak| streak.new).sum()
    }

    #[test]
    fn it_takes_more_than_50_a_second_for_two_seconds() {
        let alone = |_: &mut Polling, _| (caller(1), "jobs".to_owned());
        assert_eq!(reported((0..=2000).step_by(10), alone), 201);
        assert_eq!(reported((0..=3500).step_by(10), alone), 301);
        assert!(reported((0..2100).step_by(19), alone) > 100);
        assert_eq!(reported(0..2000, alone), 0);
        assert_eq!(reported((0..60_000).step_by(20), alone), 0);
        assert_eq!(reported((0..400).chain([2100]), alone), 0);
        assert_eq!(reported((0..60_000).filter(|time| time % 2000 < 1400), alone), 0);
    }

    #[test]
    fn many_connections_or_queues_do_not_add_up() {
        let port = |time: u64| u16::try_from(time % 100).unwrap();
        assert_eq!(reported(0..5000, |_, time| (caller(port(time)), "jobs".into())), 0);
        assert_eq!(reported(0..5000, |_, time| (caller(1), format!("jobs{}", time % 100))), 0);
        assert!(reported(0..5000, |_, time| (caller(1), format!("jobs{}", time % 2))) > 0);
    }

    #[test]
    fn each_delivery_excuses_one_empty_receive() {
        let finding_now_and_then = |polling: &mut Polling, time| {
            if time % 1500 == 0 {
                polling.delivered();
            }
            (caller(1), "jobs".to_owned())
        };
        assert!(reported(0..10_000, finding_now_and_then) > 9000);
        let draining_another_queue = |polling: &mut Polling, _| {
            polling.delivered();
            (caller(1), "urgent".to_owned())
        };
        assert_eq!(reported(0..10_000, draining_another_queue), 0);
    }
}
