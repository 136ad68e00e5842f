//! Chosen accidents on the simulated machine.

use std::{io::ErrorKind, path::Path, sync::Arc, time::Duration};

use fastrand::Rng;
use http_body_util::{BodyExt, Full};
use itertools::Itertools;
use parking_lot::Mutex;
use serde_json::json;

use super::{
    super::{
        containers::{digest, read, write},
        files_in, put, seed, state,
    },
    LOCATION, ROOMY, SECOND, boot,
    machine::{Clocks, Contents, Disk},
};
use crate::{
    accounts::Refusal,
    auth::{AuthOptions, Key, Signed},
    azure::{CommonHeaders, Query, Timestamp},
    blobs::{
        model::{Attributes, ContainerHead, Part},
        store::{Guard, LockedContainer},
    },
    disk::{FOLDER_NAME, Fsync},
    engine::{Engine, compaction::Compactor},
    gateway::Gateway,
    queues::{
        model::{ENDLESS_TTL, Message},
        store::QueueRefusal,
    },
    world::files::{FileSystem, Readers},
};

const HOUR: Duration = Duration::from_hours(1);

fn clocks() -> Arc<Clocks> {
    Arc::new(Clocks(Mutex::new((Timestamp::parse_iso("2030-01-01T12:00").unwrap(), SECOND))))
}

fn start(disk: &Disk) -> Engine {
    boot(&clocks(), disk, Fsync::Interval, Rng::with_seed(0)).unwrap()
}

fn disk(contents: Contents, capacity: usize) -> Disk {
    Disk::new(contents, capacity, Rng::with_seed(0))
}

#[test]
fn a_format_1_folder_survives_a_crash_at_any_point_of_its_way_to_format_2() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/data/format-1");
    let original = disk(Contents::default(), ROOMY);
    for (name, bytes) in files_in(&fixture.join(FOLDER_NAME)) {
        let path = Path::new(LOCATION).join(FOLDER_NAME).join(name);
        let file = original.open(&path, Readers::Owner).unwrap();
        file.append(&bytes).and_then(|()| file.sync()).unwrap();
    }
    original.sync_folder(&Path::new(LOCATION).join(FOLDER_NAME)).unwrap();
    let copy = || disk(original.state().contents.clone(), ROOMY);
    let old_queues = |engine: &Engine| {
        let mut state = state(engine);
        for account in state.values_mut() {
            account.1.remove("newer");
        }
        state
    };
    let expected = old_queues(&start(&copy()));
    assert!(expected.values().any(|account| account.1.contains_key("orders")));

    for point in 0.. {
        let migrating = copy();
        migrating.state().crash_in = Some(point);
        let engine = start(&migrating);
        put(&engine, "newer", "in format 2");
        engine.compact(|| {}).unwrap();
        let Some(killed) = migrating.state().crashed.take() else {
            assert!(point > 20);
            break;
        };
        let power_losses =
            (0..8).map(|seed| killed.clone().after_power_loss(&mut Rng::with_seed(seed)));
        for contents in power_losses.chain([killed.clone()]) {
            assert_eq!(old_queues(&start(&disk(contents, ROOMY))), expected, "at {point}");
        }
    }
}

#[test]
fn a_kill_in_a_compaction_and_a_failed_sync_at_the_next_start_lose_nothing_later() {
    for (kill, failure) in (0..8).cartesian_product(0..8) {
        let first = disk(Contents::default(), ROOMY);
        let engine = start(&first);
        put(&engine, "one", "before");
        engine.journal().sync();
        first.state().crash_in = Some(kill);
        engine.compact(|| {}).unwrap();

        let second = disk(first.state().crashed.take().unwrap(), ROOMY);
        second.state().failure_in = Some(failure);
        let Ok(engine) = boot(&clocks(), &second, Fsync::Interval, Rng::with_seed(0)) else {
            continue;
        };
        second.state().failure_in = None;
        engine.compact(|| {}).unwrap();
        put(&engine, "two", &"unsynced".repeat(200));
        for seed in 0..16 {
            let left = second.state().contents.clone().after_power_loss(&mut Rng::with_seed(seed));
            let found = state(&start(&disk(left, ROOMY)));
            assert!(
                found.values().any(|account| account.1.contains_key("one")),
                "{kill} {failure} {seed}"
            );
        }
    }
}

#[test]
fn files_that_a_snapshot_replaced_make_room_for_the_one_that_mends_a_failed_sync() {
    let (folder, first) = (Path::new(LOCATION).join(FOLDER_NAME), disk(Contents::default(), ROOMY));
    let engine = start(&first);
    (0..10).for_each(|_| put(&engine, "one", &"x".repeat(10_000)));
    let mut killed = None;
    let kill_once_installed = || {
        if first.length(&folder.join("00000001.snapshot")).is_ok() {
            killed.get_or_insert_with(|| first.state().contents.clone());
        }
    };
    engine.compact(kill_once_installed).unwrap();

    let second = disk(killed.unwrap(), 280_000);
    second.open(&folder.join("failed-sync"), Readers::Owner).unwrap();
    let engine = start(&second);
    engine.compact(|| {}).unwrap();
    assert!(!engine.journal().is_untrusted());
}

#[test]
fn a_folder_that_cannot_be_synced_takes_writes() {
    for (error, is_trusted) in [(ErrorKind::InvalidInput, true), (ErrorKind::Other, false)] {
        let disk = disk(Contents::default(), ROOMY);
        disk.state().folder_error = Some(error);
        let engine = start(&disk);
        put(&engine, "one", "text");
        engine.journal().sync();
        assert_eq!(engine.compact(|| {}).is_ok(), is_trusted);
        assert_eq!(engine.journal().is_untrusted(), !is_trusted);
    }
}

/// A disk of 1 MiB, with upkeep after each call.
struct SmallDisk {
    engine: Engine,
    compactor: Compactor,
    compactions: u32,
}

impl SmallDisk {
    fn new() -> Self {
        let engine = start(&disk(Contents::default(), 1 << 20));
        put(&engine, "one", "first");
        Self { engine, compactor: Compactor::default(), compactions: 0 }
    }

    fn keep_up(&mut self) {
        if self.compactor.begin(&self.engine) {
            self.engine.compact(|| {}).unwrap();
            self.compactor.finish(&self.engine, Ok(()));
            self.compactions += 1;
        }
    }

    fn put(&mut self, bytes: usize) -> Result<(), QueueRefusal> {
        self.keep_up();
        let text = "x".repeat(bytes).into();
        let make =
            |now, random: &mut _| Message::new(text, Duration::ZERO, ENDLESS_TTL, now, random);
        let store = &self.engine.accounts()[0].queues.store;
        store.lock(&"one".parse().unwrap(), |queue| queue.put(None, make).map(drop))
    }

    /// Returns whether there was a message.
    fn consume(&mut self) -> bool {
        self.keep_up();
        let store = &self.engine.accounts()[0].queues.store;
        let consumed = store.lock(&"one".parse().unwrap(), |queue| {
            let picks = queue.pick(1);
            queue.receive(&picks, HOUR)?;
            picks.iter().try_for_each(|pick| queue.delete(pick.seq)).map(|()| !picks.is_empty())
        });
        consumed.unwrap()
    }
}

#[test]
fn a_small_disk_takes_endless_traffic_beside_live_data() {
    let mut disk = SmallDisk::new();
    (0..100).for_each(|_| disk.put(4000).unwrap());
    assert_eq!(disk.compactions, 0);
    for _ in 0..1000 {
        disk.put(4000).unwrap();
        assert!(disk.consume());
    }
    assert!((20..80).contains(&disk.compactions), "{}", disk.compactions);
}

#[test]
fn a_disk_that_is_full_of_live_data_can_be_drained_and_filled_again() {
    for (bytes, at_least) in [(10, 7000), (4000, 220)] {
        let mut disk = SmallDisk::new();
        for _ in 0..2 {
            let fitted = (0..20_000).take_while(|_| disk.put(bytes).is_ok()).count();
            assert!(fitted > at_least, "{fitted}");
            assert!(disk.put(bytes).unwrap_err().to_string().contains("no space left"));
            while disk.consume() {}
        }
    }
}

#[test]
fn tiny_blobs_leave_room_to_delete_and_a_deleted_one_makes_room_at_once() {
    let mut disk = SmallDisk::new();
    (0..300).for_each(|_| disk.put(10).unwrap());
    let holdings = disk.engine.accounts().remove(0);
    let (store, name, guard) = (&holdings.blobs.store, "box".parse().unwrap(), Guard::default());
    store.create(&name, ContainerHead::default()).unwrap();
    let upload = |number: usize, bytes| {
        let parts = Part::whole(write(&holdings.account.commons, &vec![1; bytes])?);
        store.lock(&name, |locked| {
            locked.put(&number.to_string().parse().unwrap(), &guard, Attributes::default(), parts)
        })
    };
    upload(0, 400_000).unwrap();
    assert!((1..1000).any(|number| upload(number, 200).is_err()));
    while disk.consume() {}
    store.lock(&name, |locked| locked.delete(&"0".parse().unwrap(), &guard)).unwrap();
    upload(0, 300_000).unwrap();
}

#[test]
fn a_full_disk_can_be_reset_to_a_small_seed() {
    let mut disk = SmallDisk::new();
    assert!((0..1000).any(|_| disk.put(4000).is_err()));
    assert!((0..1000).any(|_| disk.put(1).is_err()));
    disk.engine.reset(&disk.engine.accounts()[0]).unwrap();
    disk.put(4000).unwrap();
}

#[test]
fn a_start_just_before_the_last_write_shows_the_wall_clock() {
    let (clocks, disk) = (clocks(), disk(Contents::default(), ROOMY));
    let start = || boot(&clocks, &disk, Fsync::Interval, Rng::with_seed(0)).unwrap();
    put(&start(), "one", "text");
    let earlier = clocks.0.lock().0 - Duration::from_millis(100);
    clocks.0.lock().0 = earlier;
    let timeline = &start().commons.timeline;
    assert_eq!(timeline.skew().show(timeline.now()), earlier);
}

#[test]
fn a_blob_that_is_replaced_after_the_clock_went_back_is_not_older() {
    let clocks = clocks();
    let engine =
        boot(&clocks, &disk(Contents::default(), ROOMY), Fsync::Interval, Rng::with_seed(0))
            .unwrap();
    let holdings = engine.accounts().remove(0);
    let (store, name) = (&holdings.blobs.store, "box".parse().unwrap());
    store.create(&name, ContainerHead::default()).unwrap();
    let put = |locked: &mut LockedContainer<'_>| {
        locked.put(
            &"a".parse().unwrap(),
            &Guard::default(),
            Attributes::default(),
            Part::whole(None),
        )
    };
    let first = store.lock(&name, put).unwrap();
    clocks.0.lock().0 = first.modified - HOUR;
    assert!(store.lock(&name, put).unwrap().modified.seconds() > first.modified.seconds());
}

#[test]
fn an_import_that_does_not_fit_writes_nothing() {
    let SmallDisk { engine, .. } = SmallDisk::new();
    let import = |count| {
        let queue = json!({"name": "big", "messages": vec!["y".repeat(1000); count]});
        engine.import(&engine.accounts()[0], seed(&json!({"queues": [queue]})))
    };
    // The second would fit, but then no snapshot could take the place of what it replaces.
    for (refused, taken) in [(1000, 350), (350, 200)] {
        let before = engine.journal().bytes_appended();
        assert!(matches!(import(refused), Err(Refusal::Disk(_))));
        assert_eq!(engine.journal().bytes_appended(), before);
        import(taken).unwrap();
    }
}

#[test]
fn small_uploads_that_wait_share_a_file_and_one_that_does_not_fit_fails_alone() {
    let Engine { commons, small_uploads, .. } = &SmallDisk::new().engine;
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).build();
    let runtime = runtime.unwrap();
    let together = |lengths: &[u16]| {
        let (release, held) = std::sync::mpsc::channel::<()>();
        runtime.spawn_blocking(move || held.recv());
        let upload = async |&length: &u16| {
            let bytes = length.to_le_bytes().repeat(usize::from(length) / 2);
            let piece = small_uploads.store(commons, bytes.clone().into(), 0).await.ok()?.piece?;
            assert_eq!(read(commons, &piece), digest(&bytes));
            Some(piece)
        };
        let all = futures_util::future::join_all(lengths.iter().map(upload));
        runtime.block_on(async { tokio::join!(biased; all, async { drop(release) }).0 })
    };
    let mut kept = together(&[10, 20_000, 30, 50_000, 40]);
    let files = kept.iter().map(|piece| Arc::as_ptr(&piece.as_ref().unwrap().content));
    assert_eq!(files.dedup_with_count().map(|(blobs, _)| blobs).collect_vec(), [3, 2]);

    while kept.last().unwrap().is_some() {
        kept.extend(together(&[10_000]));
    }
    kept.drain(5..8);
    let fitted = together(&[10, 65_000, 30]).iter().map(Option::is_some).collect_vec();
    assert_eq!(fitted, [true, false, true]);
}

#[tokio::test]
async fn after_a_step_of_the_clock_a_lease_keeps_its_length_and_shows_the_new_time() {
    let clocks = clocks();
    let engine =
        boot(&clocks, &disk(Contents::default(), ROOMY), Fsync::Interval, Rng::with_seed(0));
    let gateway = Gateway {
        engine: Arc::new(engine.unwrap()),
        metrics: Arc::default(),
        auth: AuthOptions::default(),
        account_in_host: false,
        secure: false,
        stopping: tokio_util::sync::CancellationToken::new(),
    };
    let receive = async || {
        let path = "/devstoreaccount1/one/messages";
        let request =
            hyper::Request::get(path).header("x-ms-version", "2025-11-05").header("date", "-");
        let (mut head, body) = request.body(Full::default()).unwrap().into_parts();
        let (account, query, headers) = ("devstoreaccount1", &Query::parse(""), &head.headers);
        let text = Signed {
            service: crate::azure::ServiceKind::Queue,
            lite: false,
            account,
            method: "GET",
            path,
            query,
            headers: &CommonHeaders::of(headers),
        }
        .string_to_sign();
        let credential = format!("SharedKey {account}:{}", Key::public().sign(&text));
        head.headers.insert("authorization", credential.parse().unwrap());
        let peer = crate::accounts::Peer::new(([127, 0, 0, 1], 1));
        let now = clocks.0.lock().0;
        let answer = gateway.handle(|all| &all.queues, &mut head, body, &peer, now);
        let body = answer.await.unwrap().into_body().collect().await.unwrap().to_bytes();
        String::from_utf8(body.into()).unwrap()
    };
    let set = |wall, seconds: u32| {
        *clocks.0.lock() = (Timestamp::parse_iso(wall).unwrap(), SECOND * (1 + seconds));
    };
    put(&gateway.engine, "one", "text");
    assert!(receive().await.contains("<TimeNextVisible>Tue, 01 Jan 2030 12:00:30"));
    set("2030-01-01T13:00:29", 29);
    assert!(!receive().await.contains("text"));
    set("2030-01-01T11:00:30", 30);
    let again = receive().await;
    assert!(again.contains("<TimeNextVisible>Tue, 01 Jan 2030 11:01:00"), "{again}");
    assert!(again.contains("<InsertionTime>Tue, 01 Jan 2030 11:00:00"), "{again}");
}
