//! Clients that call the engine, and work out on plain lists what each call must do.

use std::{
    net::Ipv4Addr,
    pin::{Pin, pin},
    rc::Rc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;
use uuid::Uuid;

use super::{
    super::{
        QueueState, State,
        containers::{ContainerState, Digest, digest},
        seed, state,
    },
    ledger::{CLOCK_SLACK, Ledger, unexpired},
    machine::Disk,
};
use crate::{
    accounts::{Peer, Refusal, Settings, content::Piece},
    auth::Key,
    azure::{Metadata, Policy, ServiceKind, Timestamp},
    disk::Fsync,
    engine::{Engine, Holdings},
    queues::{
        model::{Change, ENDLESS_TTL, Lease, Message, QueueName, Receipt, Seq},
        store::{LockedQueue, QueueRefusal},
        watch::Actor,
    },
};

pub(super) type Outcome = Result<(), QueueRefusal>;
type Acknowledgement = Pin<Box<dyn Future<Output = Result<(), Refusal>>>>;

pub(super) struct Traffic {
    pub(super) engine: Rc<Engine>,
    pub(super) disk: Disk,
    pub(super) ledger: Ledger,
    pub(super) random: Rng,
    /// What the server's timeline must show.
    pub(super) time: Timestamp,
    pub(super) longest_text: usize,
    /// The answers that wait for a write or a sync, each with the state it promises.
    pub(super) waiting: Vec<(usize, Acknowledgement)>,
    /// Old ones too, also from before a restart.
    pub(super) receipts: Vec<(String, QueueName, Uuid, Receipt)>,
    /// Why the disk last refused a write.
    pub(super) refusal: Option<String>,
    pub(super) with_blobs: bool,
    pub(super) with_tables: bool,
    /// A download under way, which must outlast what happens to its blob.
    pub(super) reading: Option<(Piece, Digest)>,
}

fn poll<T>(future: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Poll<T> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(result) = poll(future.as_mut()) {
            return result;
        }
    }
}

fn entry<'a>(state: &'a mut State, account: &str, queue: &QueueName) -> &'a mut QueueState {
    state.get_mut(account).unwrap().1.get_mut(queue).unwrap()
}

fn message(queue: &mut QueueState, seq: Seq) -> &mut Message {
    &mut queue.2.iter_mut().find(|entry| entry.0 == seq).unwrap().1
}

fn in_delivery_order(queue: &QueueState, now: Timestamp) -> Vec<(Seq, Message)> {
    let live = queue.2.iter().filter(|(_, message)| message.expires_at > now);
    live.sorted_by_key(|(_, message)| message.lease.visible_at).cloned().collect()
}

fn texts(queue: &QueueState) -> Vec<&str> {
    queue.2.iter().map(|(_, message)| &*message.text).collect()
}

impl Traffic {
    fn seconds(&mut self, range: std::ops::Range<u64>) -> Duration {
        Duration::from_secs(self.random.u64(range))
    }

    pub(super) fn text(&mut self) -> String {
        self.random.alphabetic().to_string().repeat(self.random.usize(..=self.longest_text))
    }

    pub(super) fn metadata(&mut self) -> Metadata {
        Metadata::from_stored(vec![("Round".into(), self.random.u8(..).to_string())])
    }

    pub(super) fn expect(&mut self, change: impl FnOnce(&mut State)) {
        self.ledger.push(self.time, change);
    }

    /// Makes one call. Those on whole accounts would wait for a compaction that is starting.
    pub(super) fn act(&mut self, may_wait: bool) {
        if self.disk.has_crashed() {
            return;
        }
        let timeline = &self.engine.commons.timeline;
        assert_eq!(timeline.now(), self.time, "the timeline does not follow real time");
        let wall = self.engine.commons.world.clock.now();
        assert_eq!(timeline.skew().show(self.time), wall, "clients are not shown the wall clock");

        let holdings = self.random.choice(self.engine.accounts()).unwrap();
        let name = self.random.choice(["one", "one", "two"]).unwrap().parse().unwrap();
        let outcome = match self.random.u8(..100) {
            0..10 if may_wait => self.on_account(&holdings),
            // An upload may sync the journal, so it cannot happen within a sync.
            60.. if self.with_blobs => self.on_blobs(&holdings, may_wait),
            45..60 if self.with_tables => self.on_tables(&holdings),
            10..12 => self.redrive(&holdings),
            12 => self.delete_queue(&holdings, &name),
            _ if !holdings.queues.store.has(&name) => self.create_queue(&holdings, &name),
            _ => {
                // Those that come through the gateway share their writes.
                let caller = Peer::new((Ipv4Addr::LOCALHOST, 1)).caller(None);
                let actor = Actor {
                    caller: (self.random.u8(..4) > 0).then_some(caller),
                    is_faulted: false,
                };
                let call =
                    |queue: &mut LockedQueue<'_>| self.on_queue(&holdings, &name, queue).map(Some);
                finish(holdings.queues.store.in_steps_for(&actor, &name, call))
            }
        };
        self.conclude(outcome);
    }

    pub(super) fn conclude(&mut self, outcome: Outcome) {
        match outcome {
            Ok(()) => {}
            Err(QueueRefusal::Account(Refusal::Disk(cause))) => {
                self.refusal = Some(cause.to_string());
            }
            Err(refusal) => panic!("refused: {refusal}"),
        }
        let live = |state| unexpired(state, self.time + CLOCK_SLACK);
        assert_eq!(live(state(&self.engine)), live(self.ledger.state().clone()));
        if !self.disk.has_crashed() && self.engine.journal().has_written_all() {
            self.ledger.written = self.ledger.last();
        }
        let commons = self.engine.commons.clone();
        self.waiting.push((self.ledger.last(), Box::pin(async move { commons.durable().await })));
        if self.random.bool() {
            self.take_answers();
        }
    }

    pub(super) fn take_answers(&mut self) {
        let Self { waiting, ledger, disk, engine, .. } = self;
        waiting.retain_mut(|(promised, answer)| {
            let answer = poll(answer.as_mut());
            if matches!(answer, Poll::Ready(Ok(()))) && !disk.has_crashed() {
                ledger.written = ledger.written.max(*promised);
                if engine.journal().fsync == Fsync::Always {
                    ledger.durable = ledger.durable.max(*promised);
                }
            }
            answer.is_pending()
        });
    }

    /// Takes the ids and times that the engine made up for an account's new queues.
    pub(super) fn adopt(&mut self, account: &str) {
        let found = state(&self.engine).remove(account).unwrap();
        self.expect(|state| {
            let known = state.entry(account.into()).or_default();
            found.1.into_iter().for_each(|(name, queue)| _ = known.1.entry(name).or_insert(queue));
            found
                .2
                .into_iter()
                .for_each(|(name, container)| _ = known.2.entry(name).or_insert(container));
        });
    }

    /// Checks that an account holds just these texts, and has the clock offset that it should.
    fn expect_replaced(
        &mut self,
        account: &str,
        offset: Duration,
        wanted: &[(&str, &[&str])],
        blob: Option<&str>,
    ) {
        let found = state(&self.engine).remove(account).unwrap();
        let queues = found.1.iter().map(|(name, queue)| (&**name, texts(queue))).collect_vec();
        assert_eq!(
            queues,
            wanted.iter().map(|(name, texts)| (*name, texts.to_vec())).collect_vec()
        );
        assert_eq!(found.0, Settings { clock_offset: offset, ..Settings::default() });
        let contents = |container: &ContainerState| {
            let parts = container.blobs.values().flat_map(|(_, parts)| parts);
            (parts.map(|part| part.1).collect_vec(), container.blocks.len())
        };
        let content = blob.filter(|text| !text.is_empty()).map(|text| digest(text.as_bytes()));
        assert_eq!(found.2.values().map(contents).collect_vec(), [(Vec::from_iter(content), 0)]);
        // Only an import, which also has a second queue, brings a table.
        assert!(found.3.values().map(|table| table.1.len()).eq((wanted.len() == 2).then_some(1)));
        self.expect(|state| _ = state.insert(account.into(), found));
    }

    fn on_account(&mut self, holdings: &Holdings) -> Outcome {
        let (engine, account, name) =
            (self.engine.clone(), &holdings.account, holdings.account.name());
        let seeded: &[(_, &[_])] = &[("one", &["seeded"])];
        match self.random.u8(..7) {
            0 => {
                let span = self.seconds(1..40);
                account.advance(span)?;
                self.expect(|state| state.get_mut(name).unwrap().0.clock_offset += span);
            }
            1 => {
                let service = self.random.choice([ServiceKind::Queue, ServiceKind::Blob]).unwrap();
                let mut properties = account.properties(service).unwrap_or_default();
                properties.logging.retention_days = Some(self.random.u16(1..365));
                account.change_properties(service, |_| Ok::<_, Refusal>(properties.clone()))?;
                self.expect(|state| {
                    _ = state.get_mut(name).unwrap().0.properties.insert(service, properties);
                });
            }
            2 => {
                if engine.create_account("second", Key::public())?.1 {
                    self.expect_replaced("second", Duration::ZERO, seeded, None);
                }
            }
            3 if !account.configured => {
                engine.remove_account(holdings)?;
                self.expect(|state| _ = state.remove(name));
            }
            4 => {
                engine.reset(holdings)?;
                self.expect_replaced(name, Duration::ZERO, seeded, None);
            }
            5 => {
                let (text, offset) = (self.text(), self.ledger.state()[name].0.clock_offset);
                let queues = json!([{"name": "one", "messages": [text, "b"]}, {"name": "two", "messages": ["c"]}]);
                let blob = Some(&*text).filter(|_| self.with_blobs);
                let blobs = Vec::from_iter(blob.map(|text| json!({"name": "a", "text": text})));
                let containers = json!([{"name": "box", "blobs": blobs}]);
                let tables = json!([{"name": "Jobs", "entities": [{"PartitionKey": "p", "RowKey": "0", "A": "imported"}]}]);
                engine.import(
                    holdings,
                    seed(&json!({"queues": queues, "containers": containers, "tables": tables})),
                )?;
                self.expect_replaced(
                    name,
                    offset,
                    &[("one", &[&text, "b"]), ("two", &["c"])],
                    blob,
                );
            }
            _ => finish(holdings.sweep()),
        }
        Ok(())
    }

    fn create_queue(&mut self, holdings: &Holdings, name: &QueueName) -> Outcome {
        let metadata = self.metadata();
        assert!(holdings.queues.store.create(name, metadata.clone())?);
        let queue = (metadata, Vec::new(), Vec::new());
        self.expect(|state| {
            _ = state.get_mut(holdings.account.name()).unwrap().1.insert(name.clone(), queue);
        });
        Ok(())
    }

    fn delete_queue(&mut self, holdings: &Holdings, name: &QueueName) -> Outcome {
        let account = holdings.account.name();
        if self.ledger.state()[account].1.contains_key(name) {
            holdings.queues.store.delete(name, &Actor::default())?;
            self.expect(|state| _ = state.get_mut(account).unwrap().1.remove(name));
        }
        Ok(())
    }

    /// It may stop after any put or delete, but has no message in neither queue.
    fn redrive(&mut self, holdings: &Holdings) -> Outcome {
        let (account, store) = (holdings.account.name(), &holdings.queues.store);
        let [from, to] = &["two", "one"].map(|name| name.parse::<QueueName>().unwrap());
        if !(store.has(from) && store.has(to)) {
            return Ok(());
        }
        let now = store.lock(from, |queue| Ok(queue.now()))?;
        let order = in_delivery_order(&self.ledger.state()[account].1[from], now);
        let first_new = store.lock(to, |queue| Ok(queue.next_seq()))?;
        let moved = finish(store.transfer(crate::queues::store::Transfer::Redrive, from, to, None));
        assert!(moved.iter().all(|&moved| moved == order.len()));

        let found = state(&self.engine).remove(account).unwrap().1;
        let copies = found[to].2.iter().filter(|entry| entry.0 >= first_new);
        for (copy, (seq, original)) in copies.zip(order) {
            assert_eq!((&copy.1.text, copy.1.lease.dequeue_count), (&original.text, 0));
            self.expect(|state| entry(state, account, to).2.push(copy.clone()));
            if moved.is_ok() || found[from].2.iter().all(|entry| entry.0 != seq) {
                self.expect(|state| entry(state, account, from).2.retain(|entry| entry.0 != seq));
            }
        }
        moved.map(drop)
    }

    fn on_queue(
        &mut self,
        holdings: &Holdings,
        name: &QueueName,
        queue: &mut LockedQueue<'_>,
    ) -> Outcome {
        let (account, now) = (holdings.account.name(), queue.now());
        let due = self.time + self.ledger.state()[account].0.clock_offset;
        assert!((due..=due + CLOCK_SLACK).contains(&now), "the queue's time is {now}, not {due}");
        let line = in_delivery_order(&self.ledger.state()[account].1[name], now);
        let change = |traffic: &mut Self, change: &dyn Fn(&mut QueueState)| {
            traffic.expect(|state| change(entry(state, account, name)));
        };
        let issue = |traffic: &mut Self, id, seq, Lease { nonce, .. }| {
            traffic.receipts.push((account.into(), name.clone(), id, Receipt { seq, nonce }));
        };
        match self.random.u8(..100) {
            0..40 => {
                let (text, delay) = (self.text(), self.seconds(0..2) * 5);
                let ttl = if self.random.bool() { ENDLESS_TTL } else { self.seconds(6..90) };
                let (seq, put) = queue.put(None, |now, random| {
                    Message::new(text.as_str().into(), delay, ttl, now, random)
                })?;
                let lease = Lease { visible_at: now + delay, dequeue_count: 0, ..put.lease };
                let new = Message {
                    id: put.id,
                    text: text.into(),
                    inserted_at: now,
                    expires_at: now + ttl,
                    lease,
                };
                issue(self, new.id, seq, lease);
                change(self, &|queue| queue.2.push((seq, new.clone())));
            }
            40..60 => {
                let (count, timeout) = (self.random.usize(1..4), self.seconds(1..20));
                let due = line.iter().filter(|entry| entry.1.lease.visible_at <= now).take(count);
                let picks = queue.pick(count);
                assert!(picks.iter().map(|pick| pick.seq).eq(due.clone().map(|entry| entry.0)));
                queue.receive(&picks, timeout)?;
                for &(seq, Message { id, lease: old, .. }) in due {
                    let nonce = queue.get(seq).unwrap().lease.nonce;
                    let lease = Lease {
                        visible_at: now + timeout,
                        nonce,
                        dequeue_count: old.dequeue_count + 1,
                    };
                    issue(self, id, seq, lease);
                    change(self, &|queue| message(queue, seq).lease = lease);
                }
            }
            choice @ 60..92 => {
                let own =
                    self.receipts.iter().rev().filter(|held| held.0 == account && held.1 == *name);
                let Some(&(.., id, receipt)) = self.random.choice(own.take(5).collect_vec()) else {
                    return Ok(());
                };
                let held = line
                    .iter()
                    .find(|(_, held)| (held.id, held.lease.nonce) == (id, receipt.nonce));
                assert_eq!(
                    queue.claim(Some(id), Some(receipt), "A call").ok(),
                    held.map(|entry| entry.0)
                );
                let Some(&(seq, Message { lease: old, .. })) = held else { return Ok(()) };
                if choice < 80 {
                    queue.delete(seq)?;
                    change(self, &|queue| queue.2.retain(|entry| entry.0 != seq));
                    return Ok(());
                }
                let (timeout, text) =
                    (self.seconds(0..20), self.random.bool().then(|| self.text()));
                let nonce = queue.update(seq, timeout, text.as_deref().map(Box::from))?.nonce;
                let lease = Lease { visible_at: now + timeout, nonce, ..old };
                issue(self, id, seq, lease);
                change(self, &|queue| {
                    let updated = message(queue, seq);
                    updated.lease = lease;
                    if let Some(text) = &text {
                        updated.text = text.as_str().into();
                    }
                });
            }
            92..94 => {
                queue.clear()?;
                change(self, &|queue| queue.2.clear());
            }
            94..97 => {
                let metadata = self.metadata();
                queue.set(Change::Metadata(metadata.clone()))?;
                change(self, &|queue| queue.0 = metadata.clone());
            }
            _ => {
                let policies =
                    vec![Policy { id: "readers".into(), start: Some(now), ..Policy::default() }];
                queue.set(Change::Policies(policies.clone()))?;
                change(self, &|queue| queue.1.clone_from(&policies));
            }
        }
        Ok(())
    }
}
