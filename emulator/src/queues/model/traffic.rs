//! How many messages came to a queue and left it in each of the last seconds.

use std::collections::VecDeque;

use serde::Serialize;

use crate::azure::Timestamp;

const KEPT_SECONDS: i64 = 120;
/// Rates are averages over this many whole seconds, or they would jump with each message.
const RATE_SECONDS: i64 = 5;

#[derive(Clone, Copy)]
struct Second {
    number: i64,
    arrived: u32,
    left: u32,
}

/// Holds only the seconds in which something happened, so a quiet queue pays nothing.
#[derive(Default)]
pub(crate) struct Traffic(VecDeque<Second>);

/// In messages a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rates {
    rate_in: f64,
    rate_out: f64,
}

/// A value for each second, oldest first. The last second is the present one.
#[derive(Default, Serialize)]
pub(crate) struct Trend {
    depth: Vec<usize>,
    arrived: Vec<u32>,
    left: Vec<u32>,
}

impl Traffic {
    pub(crate) fn count(&mut self, now: Timestamp, arrived: usize, left: usize) {
        let number = now.seconds();
        while self.0.front().is_some_and(|oldest| oldest.number <= number - KEPT_SECONDS) {
            self.0.pop_front();
        }
        if arrived == 0 && left == 0 {
            if self.0.is_empty() {
                self.0.shrink_to_fit();
            }
            return;
        }
        if self.0.back().is_none_or(|latest| latest.number < number) {
            self.0.push_back(Second { number, arrived: 0, left: 0 });
        }
        let add = |sum: u32, more: usize| sum.saturating_add(more.try_into().unwrap_or(u32::MAX));
        let latest = self.0.back_mut().expect("there is one by now");
        (latest.arrived, latest.left) = (add(latest.arrived, arrived), add(latest.left, left));
    }

    pub(crate) fn rates(&self, now: Timestamp) -> Rates {
        let first = now.seconds() - RATE_SECONDS;
        let span = now.since(Timestamp::from_millis(first * 1000)).as_secs_f64();
        let rate = |of: fn(&Second) -> u32| {
            let recent = self.0.iter().rev().take_while(|second| second.number >= first);
            let sum = recent.fold(0.0, |sum, second| sum + f64::from(of(second)));
            (sum / span * 100.0).round() / 100.0
        };
        Rates { rate_in: rate(|second| second.arrived), rate_out: rate(|second| second.left) }
    }

    /// Works earlier depths out from the present one.
    pub(crate) fn trend(&self, now: Timestamp, mut depth: usize) -> Trend {
        let (mut trend, mut busy) = (Trend::default(), self.0.iter().rev().peekable());
        for number in (0..KEPT_SECONDS).map(|ago| now.seconds() - ago) {
            let second = busy.next_if(|second| second.number >= number);
            let (arrived, left) = second.map_or((0, 0), |second| (second.arrived, second.left));
            trend.depth.push(depth);
            trend.arrived.push(arrived);
            trend.left.push(left);
            depth = (depth + left as usize).saturating_sub(arrived as usize);
        }
        trend.depth.reverse();
        trend.arrived.reverse();
        trend.left.reverse();
        trend
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: i64) -> Timestamp {
        Timestamp::from_millis(1_000_000 + millis)
    }

    #[test]
    fn a_steady_rate_is_the_same_at_any_point_of_a_second() {
        let mut traffic = Traffic::default();
        for tenth in 0..100 {
            if tenth >= 50 {
                assert_eq!(traffic.rates(at(tenth * 100)), Rates { rate_in: 30.0, rate_out: 10.0 });
            }
            traffic.count(at(tenth * 100), 3, 1);
        }
    }

    #[test]
    fn a_burst_shows_at_once_and_is_forgotten_after_two_minutes() {
        let mut traffic = Traffic::default();
        traffic.count(at(0), 500, 0);
        assert_eq!(traffic.rates(at(0)), Rates { rate_in: 100.0, rate_out: 0.0 });
        traffic.count(at(2000), 0, 200);
        let trend = traffic.trend(at(3000), 307);
        assert_eq!(trend.depth[115..], [7, 507, 507, 307, 307]);
        assert_eq!(trend.arrived[115..], [0, 500, 0, 0, 0]);
        assert_eq!(trend.left[115..], [0, 0, 0, 200, 0]);
        assert_eq!(traffic.rates(at(8000)), Rates { rate_in: 0.0, rate_out: 0.0 });
        traffic.count(at(122_000), 0, 0);
        assert_eq!(traffic.0.capacity(), 0);
    }
}
