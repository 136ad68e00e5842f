//! Holds the queue against a naive list, under seeded random traffic.

use std::{collections::BTreeSet, time::Duration};

use base64::prelude::*;
use fastrand::Rng;
use itertools::Itertools;
use uuid::Uuid;

use super::{queue::QUEUE_OVERHEAD_BYTES, *};
use crate::azure::{BadName, Metadata, Policy, Timestamp};

const SECOND: Duration = Duration::from_secs(1);

/// Keeps every message in one list and scans it for each answer.
#[derive(Default)]
struct Model(Vec<(Seq, Message)>);

impl Model {
    fn in_order(&self, now: Timestamp, state: Option<State>) -> Vec<Seq> {
        let wanted =
            |message: &Message| state.is_none_or(|state| message.lease.state(now) == state);
        let matching = self.0.iter().filter(|(_, message)| wanted(message));
        matching
            .sorted_by_key(|(_, message)| message.lease.visible_at)
            .map(|entry| entry.0)
            .collect()
    }

    fn entry(&mut self, seq: Seq) -> &mut Message {
        &mut self.0.iter_mut().find(|entry| entry.0 == seq).unwrap().1
    }
}

fn seconds(random: &mut Rng, most: u64) -> Duration {
    Duration::from_secs(random.u64(0..=most))
}

fn act(
    queue: &mut Queue,
    model: &mut Model,
    receipts: &mut Vec<(Uuid, Receipt)>,
    random: &mut Rng,
) {
    let now = queue.now();
    match random.u8(..100) {
        0..40 => {
            let ttl = if random.bool() { ENDLESS_TTL } else { seconds(random, 60) };
            let delay = if random.bool() { Duration::ZERO } else { seconds(random, 9) };
            let message =
                Message::new("x".repeat(random.usize(..9)).into(), delay, ttl, now, random);
            let seq = queue.next_seq();
            receipts.push((message.id, Receipt { seq, nonce: message.lease.nonce }));
            model.0.push((seq, message.clone()));
            queue.apply(Change::Put { seq, message });
        }
        40..60 => {
            let batch: Vec<_> =
                queue.visible().take(3).map(|(seq, m)| (seq, m.id, m.lease)).collect();
            for (seq, id, old) in batch {
                let lease = queue.plan_lease(&old, seconds(random, 9), 1, random);
                assert_eq!(lease.dequeue_count, model.entry(seq).lease.dequeue_count + 1);
                receipts.push((id, Receipt { seq, nonce: lease.nonce }));
                model.entry(seq).lease = lease;
                queue.apply(Change::Lease { seq, lease, text: None });
            }
        }
        60..99 => {
            let Some(&(id, receipt)) = random.choice(receipts.iter()) else { return };
            let newest = receipts.iter().rfind(|issued| issued.0 == id) == Some(&(id, receipt));
            let exists = model.0.iter().any(|(_, message)| message.id == id);
            let held = queue.held_by(id, receipt).map(|message| message.lease);
            assert_eq!(held.is_some(), newest && exists);
            let (Some(old), seq) = (held, receipt.seq) else { return };
            if random.bool() {
                model.0.retain(|entry| entry.0 != seq);
                queue.apply(Change::Delete { seq });
            } else {
                let lease = queue.plan_lease(&old, seconds(random, 3), 0, random);
                receipts.push((id, Receipt { seq, nonce: lease.nonce }));
                (model.entry(seq).lease, model.entry(seq).text) = (lease, "updated".into());
                queue.apply(Change::Lease { seq, lease, text: Some("updated".into()) });
            }
        }
        _ => {
            model.0.clear();
            queue.apply(Change::Clear);
        }
    }
}

#[test]
fn the_queue_agrees_with_a_naive_model() {
    for seed in 0..40 {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let (mut queue, mut model, mut receipts) = (Queue::default(), Model::default(), Vec::new());
        for _ in 0..400 {
            act(&mut queue, &mut model, &mut receipts, &mut random);
            let now = queue.now() + seconds(&mut random, 1);
            queue.advance_to(now);
            assert!(queue.expire(|_| ()));
            model.0.retain(|(_, message)| message.expires_at > now);

            let stored: Vec<_> = queue.by_arrival(0).map(|(seq, m)| (seq, m.clone())).collect();
            assert_eq!(stored, model.0);
            let bytes: usize = model.0.iter().map(|(_, message)| message.footprint()).sum();
            assert_eq!(queue.footprint(), QUEUE_OVERHEAD_BYTES + bytes);
            let text_bytes: usize = model.0.iter().map(|(_, message)| message.text.len()).sum();
            assert_eq!(queue.text_bytes(), text_bytes);
            for state in [None, Some(State::Ready), Some(State::Delayed), Some(State::Leased)] {
                let order: Vec<_> = queue.positions(None, state).collect();
                assert_eq!(order.iter().map(|p| p.1).collect_vec(), model.in_order(now, state));
                let rest = queue.positions(order.first().copied(), state);
                assert!(rest.eq(order.iter().copied().skip(1)));
            }
            if random.u8(..5) == 0 {
                let count = |state| model.in_order(now, Some(state)).len();
                let (ready, delayed) = (count(State::Ready), count(State::Delayed));
                let expected = Counts { ready, delayed, leased: count(State::Leased) };
                assert_eq!(queue.counts(), Some(expected));
            }
        }
    }
}

#[test]
fn expiring_and_counting_work_in_bounded_steps() {
    let (mut queue, mut random) = (Queue::default(), Rng::with_seed(1));
    let second = Duration::from_secs(1);
    for seq in 0..2500 {
        let message = Message::new("".into(), second, second * 2, queue.now(), &mut random);
        queue.apply(Change::Put { seq, message });
    }
    queue.advance_to(queue.now() + second);
    assert_eq!(queue.visible().count(), 2500);
    let all_ready = Counts { ready: 2500, ..Counts::default() };
    assert_eq!([(); 3].map(|()| queue.counts()), [None, None, Some(all_ready)]);
    queue.advance_to(queue.now() + second);
    let steps = [(); 3].map(|()| (queue.expire(|_| ()), queue.len()));
    assert_eq!(steps, [(false, 2500 - STEP), (false, 2500 - 2 * STEP), (true, 0)]);
}

#[test]
fn names_follow_azures_rules() {
    for name in ["abc", "a-b", "0rders-2", &"q".repeat(63)] {
        assert!(name.parse::<QueueName>().is_ok(), "{name}");
    }
    for name in ["", "ab", &"q".repeat(64)] {
        assert_eq!(name.parse::<QueueName>(), Err(BadName::Length("queue", name.into())));
    }
    for name in ["a_b", "-ab", "ab-", "a--b", "Abc", "größe"] {
        assert_eq!(name.parse::<QueueName>(), Err(BadName::Characters("queue", name.into())));
    }
}

/// Puts a message that is visible at once and lives for a minute.
fn put(queue: &mut Queue, seq: Seq, text: &str) -> Message {
    let random = &mut Rng::with_seed(seq);
    let message = Message::new(text.into(), Duration::ZERO, 60 * SECOND, queue.now(), random);
    queue.apply(Change::Put { seq, message: message.clone() });
    message
}

#[test]
fn a_hidden_message_is_delayed_until_it_is_received_and_leased_from_then_on() {
    let (mut queue, random) = (Queue::default(), &mut Rng::with_seed(1));
    queue.advance_to(queue.now() + 100 * SECOND);
    let mut lease = put(&mut queue, 0, "text").lease;
    let (delayed, leased) =
        (Counts { delayed: 1, ..Counts::default() }, Counts { leased: 1, ..Counts::default() });
    for (receptions, hidden) in [(0, delayed), (1, leased), (0, leased)] {
        lease = queue.plan_lease(&lease, 5 * SECOND, receptions, random);
        queue.apply(Change::Lease { seq: 0, lease, text: None });
        queue.advance_to(queue.now() + 4 * SECOND);
        assert_eq!((queue.visible().count(), queue.counts()), (0, Some(hidden)));
        queue.advance_to(queue.now() + SECOND);
        assert_eq!(queue.visible().count(), 1);
    }
}

#[test]
fn a_receipt_dies_the_moment_its_message_expires_even_before_that_is_dropped() {
    let mut queue = Queue::default();
    let message = put(&mut queue, 0, "text");
    let receipt = Receipt { seq: 0, nonce: message.lease.nonce };
    queue.advance_to(message.expires_at - Duration::from_nanos(100));
    assert_eq!(queue.held_by(message.id, receipt), Some(&message));
    queue.advance_to(message.expires_at);
    assert_eq!(queue.held_by(message.id, receipt), None);
}

#[test]
fn a_put_that_is_replayed_over_a_later_lease_leaves_one_message() {
    let mut queue = Queue::default();
    let message = put(&mut queue, 0, "first");
    put(&mut queue, 1, "second");
    let footprint = queue.footprint();
    let lease = queue.plan_lease(&message.lease, SECOND, 1, &mut Rng::with_seed(1));
    queue.apply(Change::Lease { seq: 0, lease, text: Some("updated".into()) });

    queue.apply(Change::Put { seq: 0, message });
    queue.advance_to(queue.now() + SECOND);
    let texts = queue.visible().map(|(_, message)| &*message.text).collect_vec();
    assert_eq!(texts, ["first", "second"]);
    assert_eq!((queue.footprint(), queue.next_seq()), (footprint, 2));
}

#[test]
fn a_new_message_does_not_overtake_a_replayed_one_when_the_time_is_behind() {
    let (mut before, mut restarted) = (Queue::default(), Queue::default());
    before.advance_to(before.now() + SECOND);
    restarted.apply(Change::Put { seq: 0, message: put(&mut before, 0, "old") });
    put(&mut restarted, 1, "new");
    assert_eq!(restarted.visible().map(|(seq, _)| seq).collect_vec(), [0, 1]);
}

#[test]
fn metadata_and_policies_outlast_a_clear_and_are_replaced_whole() {
    let metadata = Metadata::from_stored(vec![("owner".into(), "billing".into())]);
    let policies = vec![Policy { id: "readers".into(), ..Policy::default() }];
    let mut queue = Queue::new(metadata.clone(), policies.clone());
    queue.apply(Change::Clear);
    assert_eq!((queue.metadata(), queue.policies()), (&metadata, &*policies));
    assert_eq!(queue.footprint(), QUEUE_OVERHEAD_BYTES + metadata.bytes());

    queue.apply(Change::Metadata(Metadata::default()));
    queue.apply(Change::Policies(Vec::new()));
    assert!(queue.metadata().pairs().is_empty() && queue.policies().is_empty());
}

#[test]
fn a_receipt_reads_back_from_its_text_and_no_other_bytes_do() {
    let receipt = Receipt { seq: 0x0102_0304_0506_0708, nonce: 0x0A0B_0C0D };
    // Receipts outlast a restart, and so an upgrade.
    assert_eq!(&receipt.encode(), b"AgAAAAMAAAAIBwYFBAMCAQ0MCwo=");
    let bytes = BASE64_STANDARD.decode(receipt.encode()).unwrap();
    assert_eq!(Receipt::from_bytes(&bytes), Some(receipt));
    for other in [&bytes[..19], &[&bytes[..], &[0]].concat(), &[0; 20]] {
        assert_eq!(Receipt::from_bytes(other), None);
    }
}

#[test]
fn the_limits_are_azures() {
    assert_eq!(MAX_TEXT_BYTES, 65_536);
    assert_eq!([MAX_VISIBILITY, DEFAULT_TTL], [604_800 * SECOND; 2]);
}

#[test]
fn a_redriven_message_gets_a_fresh_lifetime_unless_it_never_expires() {
    let now = Timestamp::from_millis(1_800_000_000_000);
    assert_eq!(redriven_ttl(now + SECOND), DEFAULT_TTL);
    assert_eq!(now + redriven_ttl(Timestamp::NEVER), Timestamp::NEVER);
}

#[test]
fn a_queue_has_a_poison_queue_unless_it_is_one_or_its_name_is_too_long() {
    let poison = |name: &str| name.parse::<QueueName>().unwrap().poison_queue();
    assert_eq!(poison("orders").as_deref(), Some("orders-poison"));
    assert!(poison(&"q".repeat(56)).is_some());
    assert_eq!([poison("orders-poison"), poison(&"q".repeat(57))], [None, None]);
}

#[test]
fn a_name_is_found_by_its_text() {
    let names = BTreeSet::from(["one", "two"].map(|name| name.parse::<QueueName>().unwrap()));
    assert!(names.contains("one") && names.contains("two") && !names.contains("three"));
}
