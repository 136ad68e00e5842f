//! The real engine and disk code on a simulated machine, held to what `docs/persistence.md`
//! promises. One seed decides every call, crash, failure and step of the clock.
//!
//! `LINARITE_SEEDS=17` replays one seed, and `LINARITE_SEEDS=0..100000` runs many.

mod blob_traffic;
mod cases;
mod ledger;
mod machine;
mod table_traffic;
mod traffic;

use std::{
    cell::RefCell, collections::BTreeMap, env, mem, panic, path::Path, rc::Rc, sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::json;

use self::{
    ledger::{CLOCK_SLACK, Crash, Ledger},
    machine::{Clocks, Contents, Disk, MEANWHILE},
    traffic::Traffic,
};
use super::{seed, setup, state};
use crate::{
    accounts::content::Content,
    azure::Timestamp,
    blobs::store::LockedContainer,
    disk::{ContentId, DiskError, Fsync, SLACK_BYTES},
    engine::{Engine, Setup, compaction::Compactor, open},
    world::World,
};

const LOCATION: &str = "data";
const DEFAULT_SEEDS: &str = "0..400";
const EVENTS: usize = 120;
const POWER_LOSSES_TRIED: usize = 6;
/// A long run goes on after a failure, up to this many.
const MAX_FAILURES: usize = 5;
const ROOMY: usize = 1 << 40;
const SECOND: Duration = Duration::from_secs(1);

struct Simulation {
    traffic: Rc<RefCell<Traffic>>,
    clocks: Arc<Clocks>,
    random: Rng,
    fsync: Fsync,
    capacity: usize,
    compactor: Compactor,
    /// The latest that the timeline has been.
    latest: Timestamp,
    /// Whether the disk knows of the wall clock's every step.
    knows_clock: bool,
    /// The most live data that there has been.
    most_live: u64,
}

fn boot(clocks: &Arc<Clocks>, disk: &Disk, fsync: Fsync, random: Rng) -> Result<Engine, DiskError> {
    let world = World::new(clocks.clone(), Arc::new(disk.clone()), random);
    let folder = open(&world, Path::new(LOCATION), fsync)?;
    let seed = seed(
        &json!({"queues": [{"name": "one", "messages": [{"text": "seeded", "ttl": "never"}]}], "containers": [{"name": "box"}]}),
    );
    Ok(Engine::new(Setup { world, ..setup(seed, usize::MAX) }, Some(folder)))
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let time = Timestamp::from_millis(1_800_000_000_000);
        let clocks = Arc::new(Clocks(Mutex::new((time, SECOND))));
        let fsync = if random.bool() { Fsync::Always } else { Fsync::Interval };
        // Long texts span sectors and snapshot parts, and fill a small disk.
        let (longest_text, capacity) = match random.u8(..20) {
            0 => (65_536, ROOMY),
            1..5 => (12_000, random.usize(100_000..400_000)),
            5..12 => (900, ROOMY),
            _ => (20, ROOMY),
        };
        let disk = Disk::new(Contents::default(), capacity, random.fork());
        let engine = Rc::new(boot(&clocks, &disk, fsync, random.fork()).unwrap());
        let traffic = Rc::new(RefCell::new(Traffic {
            ledger: Ledger::new(state(&engine)),
            engine,
            disk,
            random: random.fork(),
            time,
            longest_text,
            waiting: Vec::new(),
            receipts: Vec::new(),
            refusal: None,
            with_blobs: random.bool(),
            with_tables: random.bool(),
            reading: None,
        }));
        let compactor = Compactor::default();
        Self {
            traffic,
            clocks,
            random,
            fsync,
            capacity,
            compactor,
            latest: time,
            knows_clock: true,
            most_live: 0,
        }
    }

    fn engine(&self) -> Rc<Engine> {
        self.traffic.borrow().engine.clone()
    }

    fn disk(&self) -> Disk {
        self.traffic.borrow().disk.clone()
    }

    fn run(&mut self) {
        for _ in 0..EVENTS {
            match self.random.u8(..100) {
                0..8 => self.keep_up(false),
                8..12 => self.keep_up(true),
                12..18 => {
                    let span = Duration::from_millis(self.random.u64(..8000));
                    self.pass(span);
                }
                18..20 => self.step_clock(),
                20..25 => self.disk().state().crash_in = Some(self.random.u32(..25)),
                25..28 => self.disk().state().failure_in = Some(self.random.u32(..25)),
                // Another program fills the disk, or leaves it.
                28 => self.disk().state().capacity = 0,
                29..33 => self.disk().state().capacity = self.capacity,
                33 => self.crash_now(),
                34 if self.random.u8(..4) == 0 => self.delete_folder(),
                _ => self.traffic.borrow_mut().act(true),
            }
            self.most_live = self.most_live.max(live_bytes(&self.engine()));
            while self.disk().has_crashed() {
                let crash = if self.random.bool() { Crash::Kill } else { Crash::PowerLoss };
                self.restart(crash);
            }
        }
        self.end();
    }

    fn pass(&mut self, span: Duration) {
        let (wall, uptime) = &mut *self.clocks.0.lock();
        let time = &mut self.traffic.borrow_mut().time;
        (*wall, *uptime, *time) = (*wall + span, *uptime + span, *time + span);
        self.latest = self.latest.max(*time);
    }

    fn step_clock(&mut self) {
        let (wall, span) = (&mut self.clocks.0.lock().0, SECOND * self.random.u32(1..7200));
        *wall = if self.random.bool() { *wall + span } else { *wall - span };
        self.knows_clock = false;
    }

    /// One round of what the upkeep threads do, with requests in between.
    fn keep_up(&mut self, must_compact: bool) {
        let (engine, traffic) = (self.engine(), self.traffic.clone());
        let some_calls = move |may_wait| {
            let traffic = &mut *traffic.borrow_mut();
            (0..traffic.random.choice([0, 0, 1, 3]).unwrap()).for_each(|_| traffic.act(may_wait));
        };
        let during_sync = some_calls.clone();
        MEANWHILE.set(Some(Box::new(move || during_sync(false))));
        let compacts = self.compactor.begin(&engine) || must_compact;
        if compacts {
            // Here the order of writes matters most, and chance alone would seldom hit.
            if self.random.bool() && !self.disk().has_crashed() {
                self.disk().state().crash_in = Some(self.random.u32(..24));
            }
            let outcome = engine.compact(|| {
                let others = MEANWHILE.take();
                some_calls(true);
                MEANWHILE.set(others);
            });
            self.compactor.finish(&engine, outcome.map_err(|error| error.to_string()));
        }
        let others = MEANWHILE.take();
        engine.commons.record_clock_step();
        let knows_clock = !engine.commons.timeline.has_unrecorded_step();
        let promised = self.traffic.borrow().ledger.last();
        MEANWHILE.set(others);
        engine.journal().sync();
        MEANWHILE.take();
        engine.journal().remove_litter();

        if compacts {
            self.try_power_losses();
        }

        let traffic = &mut *self.traffic.borrow_mut();
        if !engine.journal().is_untrusted() && !traffic.disk.has_crashed() {
            traffic.ledger.durable = traffic.ledger.durable.max(promised);
            self.knows_clock = knows_clock;
        }
        traffic.take_answers();
    }

    /// If it has crashed, checks several of the things that a power loss could leave.
    fn try_power_losses(&mut self) {
        let Some(crashed) = self.disk().state().crashed.clone() else { return };
        for _ in 0..POWER_LOSSES_TRIED {
            let contents = crashed.clone().after_power_loss(&mut self.random);
            let disk = Disk::new(contents, ROOMY, self.random.fork());
            let engine = boot(&self.clocks, &disk, self.fsync, self.random.fork()).unwrap();
            let latest = self.latest.max(engine.commons.timeline.now());
            self.traffic.borrow().ledger.find(Crash::PowerLoss, &state(&engine), latest);
        }
    }

    fn crash_now(&self) {
        let disk = self.disk();
        let state = &mut *disk.state();
        state.crashed = Some(state.contents.clone());
    }

    fn restart(&mut self, mut crash: Crash) {
        let downtime = SECOND * self.random.u32(..20);
        self.pass(downtime);
        if self.random.u8(..8) == 0 {
            self.step_clock();
        }
        let (mut disk, mut loses_power) = (self.disk(), crash == Crash::PowerLoss);
        // The start may crash or fail in turn.
        let engine = loop {
            let (mut contents, capacity) = {
                let old = &mut *disk.state();
                (old.crashed.take().unwrap_or(mem::take(&mut old.contents)), old.capacity)
            };
            if loses_power {
                (crash, contents) = (Crash::PowerLoss, contents.after_power_loss(&mut self.random));
                self.clocks.0.lock().1 = SECOND;
            }
            disk = Disk::new(contents, capacity, self.random.fork());
            match self.random.u8(..6) {
                0 => disk.state().crash_in = Some(self.random.u32(..12)),
                1 => disk.state().failure_in = Some(self.random.u32(..12)),
                _ => {}
            }
            match boot(&self.clocks, &disk, self.fsync, self.random.fork()) {
                Ok(engine) if !disk.has_crashed() => break Rc::new(engine),
                Err(error @ DiskError::Damaged { .. }) => panic!("after a {crash:?}: {error}"),
                Err(error) => assert!(disk.state().failures > 0, "after a {crash:?}: {error}"),
                Ok(_) => {}
            }
            loses_power = self.random.bool();
        };

        if disk.state().failures == 0 && !engine.journal().is_untrusted() {
            assert!(
                litter(&engine).is_empty(),
                "files that nothing names are left after a {crash:?}"
            );
        }

        let traffic = &mut *self.traffic.borrow_mut();
        let now = engine.commons.timeline.now();
        self.latest = self.latest.max(now);
        let last_write = traffic.ledger.recover(crash, state(&engine), self.latest);
        assert!(now + CLOCK_SLACK >= last_write, "the time went back from {last_write} to {now}");
        assert!(!self.knows_clock || now == traffic.time, "it is {now}, not {}", traffic.time);
        (traffic.engine, traffic.disk, traffic.time) = (engine.clone(), disk, now);
        traffic.reading = None;
        traffic.waiting.clear();
        self.compactor = Compactor::default();

        let seeded = engine.seed_accounts();
        engine.accounts().iter().for_each(|holdings| traffic.adopt(holdings.account.name()));
        traffic.conclude(seeded.map_err(Into::into));
    }

    fn calm_down(&mut self) {
        let disk = self.disk();
        let state = &mut *disk.state();
        (state.crash_in, state.failure_in, state.capacity) = (None, None, self.capacity);
    }

    /// Gives upkeep the time to mend what it can, with no requests.
    fn settle(&mut self) {
        let engine = self.engine();
        for _ in 0..3 {
            self.pass(5 * SECOND);
            engine.journal().sync();
            engine.journal().remove_litter();
            if self.compactor.begin(&engine) {
                self.compactor
                    .finish(&engine, engine.compact(|| {}).map_err(|error| error.to_string()));
            }
        }
        self.compactor.begin(&engine);
    }

    fn delete_folder(&mut self) {
        // The content of blobs is nowhere else, and so would be lost.
        if self.capacity != ROOMY || self.traffic.borrow().with_blobs {
            return;
        }
        self.calm_down();
        self.disk().delete_everything();
        self.traffic.borrow_mut().act(true);
        self.settle();
        assert!(!self.engine().journal().is_untrusted(), "the folder was not written afresh");
        let ledger = &mut self.traffic.borrow_mut().ledger;
        ledger.durable = ledger.last();
    }

    /// Once the accidents are over, writes work if the data fits, and a stop loses nothing.
    fn end(&mut self) {
        self.calm_down();
        self.traffic.borrow_mut().reading = None;
        self.settle();
        let engine = self.engine();
        let live = live_bytes(&engine);
        let content: u64 =
            content_files(&engine).values().map(|length| length.next_multiple_of(4096)).sum();
        let is_modest = |live| 3 * live + content + 160_000 < self.capacity as u64;
        // Data that once took too much of the disk may have left no room for a snapshot.
        let snapshot_fits = engine.journal().free_bytes() >= live + SLACK_BYTES / 2;
        if is_modest(live) && (is_modest(self.most_live) || snapshot_fits) {
            let traffic = &mut *self.traffic.borrow_mut();
            traffic.refusal = None;
            traffic.act(true);
            assert_eq!(
                traffic.refusal, None,
                "{live} live bytes and {content} of content on a disk of {}",
                self.capacity
            );
        }
        self.traffic.borrow_mut().reading = None;
        engine.journal().sync();
        engine.save_at_stop();
        if !engine.journal().is_untrusted() {
            assert!(self.disk().state().failures > 0 || litter(&engine).is_empty());
            let ledger = &mut self.traffic.borrow_mut().ledger;
            ledger.durable = ledger.last();
        }
        self.restart(Crash::PowerLoss);
    }
}

fn live_bytes(engine: &Engine) -> u64 {
    engine.every_account().iter().map(|holdings| holdings.stored_size().bytes).sum()
}

fn content_files(engine: &Engine) -> BTreeMap<ContentId, u64> {
    engine.journal().folder.content_files().unwrap()
}

/// Those of its files that no blob or block names.
fn litter(engine: &Engine) -> Vec<ContentId> {
    let mut files = content_files(engine);
    for store in engine.every_account().iter().map(|holdings| &holdings.blobs.store) {
        let mut cross_off = |locked: &mut LockedContainer<'_>| {
            let parts = locked
                .blobs()
                .values()
                .flat_map(|blob| blob.parts().iter().map(|part| &part.piece));
            for piece in parts
                .chain(locked.uncommitted().values().flat_map(|waiting| waiting.blocks.values()))
            {
                if let Content::InFile(file) = &*piece.content {
                    files.remove(&file.id);
                }
            }
            Ok(())
        };
        store.names().for_each(|name| store.lock(&name, &mut cross_off).unwrap());
    }
    files.into_keys().collect()
}

#[test]
fn no_accident_breaks_a_promise() {
    let seeds = env::var("LINARITE_SEEDS").unwrap_or(DEFAULT_SEEDS.into());
    let number = |text: &str| text.parse::<u64>().expect("LINARITE_SEEDS is N or FIRST..END");
    let seeds = match seeds.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&seeds)..number(&seeds) + 1,
    };
    let fails = |&seed: &u64| panic::catch_unwind(|| Simulation::new(seed).run()).is_err();
    let failed: Vec<_> = seeds.filter(fails).take(MAX_FAILURES).collect();
    assert!(
        failed.is_empty(),
        "replay each of {failed:?} with LINARITE_SEEDS=N cargo test --lib simulation"
    );
}

#[test]
fn a_seed_replays_the_same_run() {
    let [first, second] = [(); 2].map(|()| {
        let mut simulation = Simulation::new(3);
        simulation.run();
        (simulation.random.get_seed(), simulation.traffic.borrow().receipts.clone())
    });
    assert!(first == second && !first.1.is_empty());
}
