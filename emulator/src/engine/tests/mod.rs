//! Seeded random traffic on a real data folder, held against what a restart makes of the files.

mod blobs;
mod compaction;
mod containers;
mod damage;
mod limits;
mod simulation;
mod upkeep;

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use fastrand::Rng;
use serde_json::json;
use tempfile::TempDir;

use self::containers::{Containers, containers};
use super::{Engine, Seed, Setup};
use crate::{
    accounts::{Refusal, Settings},
    auth::{Credentials, DEVELOPMENT_ACCOUNT, Key},
    azure::{Metadata, Policy, ServiceKind},
    disk::{DiskError, FOLDER_NAME, Fsync},
    queues::{
        model::{Change, Message, QueueName, Seq},
        store::{LockedQueue, QueueRefusal},
        watch::Actor,
    },
    tables::model::{Entity, Key as EntityKey},
    world::{World, files::SystemFiles},
};

const DAY: Duration = Duration::from_hours(24);

fn setup(seed: Seed, memory_limit: usize) -> Setup {
    let accounts = vec![Credentials::development()];
    Setup {
        world: World::real(),
        accounts,
        seed,
        memory_limit,
        strict: false,
        served: Vec::new(),
        fault_plan: crate::accounts::faults::FaultPlan::default(),
    }
}

fn start(location: &Path) -> Result<Engine, DiskError> {
    let setup = setup(Seed::default(), usize::MAX);
    let disk = super::open(&setup.world, location, Fsync::Interval)?;
    Ok(Engine::start(setup, Some(disk)).unwrap())
}

fn seed(json: &serde_json::Value) -> Seed {
    Seed::read(json.to_string().as_bytes(), &SystemFiles, Path::new("")).unwrap()
}

type QueueState = (Metadata, Vec<Policy>, Vec<(Seq, Message)>);
type Tables = BTreeMap<String, (Vec<Policy>, BTreeMap<EntityKey, Entity>)>;
type State = BTreeMap<String, (Settings, BTreeMap<QueueName, QueueState>, Containers, Tables)>;

/// All that a client could find out, pop receipts included.
fn state(engine: &Engine) -> State {
    let accounts = engine.accounts().into_iter().map(|holdings| {
        let (account, store) = (&holdings.account, &holdings.queues.store);
        let describe = |queue: &mut LockedQueue<'_>| {
            let live = queue.by_arrival(0).filter(|entry| entry.1.expires_at > queue.now());
            let messages = live.map(|(seq, message)| (seq, message.clone())).collect();
            Ok((queue.metadata().clone(), queue.policies().to_vec(), messages))
        };
        let queues = store.names().map(|name| (name.clone(), store.lock(&name, describe).unwrap()));
        let settings = account.write().unwrap().settings.clone();
        let tables = holdings.tables.store.shelf.each(|slot| {
            let entities =
                slot.item.entities().iter().map(|(key, entity)| (key.clone(), entity.clone()));
            (slot.item.policies.clone(), entities.collect())
        });
        let tables = tables.map(|(name, table)| (name.to_string(), table)).collect();
        (
            account.name().to_owned(),
            (settings, queues.collect(), containers(&holdings.blobs.store), tables),
        )
    });
    accounts.collect()
}

/// The files of a data folder by name, as a crash at this moment would leave them.
type Files = BTreeMap<String, Vec<u8>>;

fn files_in(folder: &Path) -> Files {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    paths.filter(|path| path.is_file()).map(|path| (name(&path), fs::read(path).unwrap())).collect()
}

fn files(location: &Path) -> Files {
    files_in(&location.join(FOLDER_NAME))
}

fn folder_of(files: &Files) -> TempDir {
    let location = TempDir::new().unwrap();
    let folder = location.path().join(FOLDER_NAME);
    fs::create_dir(&folder).unwrap();
    for (name, bytes) in files {
        fs::write(folder.join(name), bytes).unwrap();
    }
    location
}

/// Makes one change of any kind, or tries to. Each appears whole or not at all.
fn act(engine: &Engine, random: &mut Rng, text_bytes: usize) {
    let holdings = random.choice(engine.accounts()).unwrap();
    let (account, store) = (&holdings.account, &holdings.queues.store);
    let queue: &QueueName = &random.choice(["one", "two"]).unwrap().parse().unwrap();
    let metadata = Metadata::from_stored(vec![("Round".into(), random.u8(..).to_string())]);
    let text = random.alphabetic().to_string().repeat(random.usize(..=text_bytes));
    let outcome = match random.u8(..100) {
        0..2 => store.delete(queue, &Actor::default()),
        2..4 => account.advance(DAY).map_err(Into::into),
        4..6 => account.change_properties(ServiceKind::Queue, |mut properties| {
            properties.logging.retention_days = Some(random.u16(1..365));
            Ok(properties)
        }),
        6 => engine.create_account("second", Key::public()).map(drop).map_err(Into::into),
        7 => engine.remove_account(&holdings).map_err(Into::into),
        8 => engine.reset(&holdings).map_err(Into::into),
        9 => {
            let queues = json!([{"name": "one", "messages": [text, "b"]}, {"name": "two", "messages": ["c"]}]);
            engine.import(&holdings, seed(&json!({"queues": queues}))).map_err(Into::into)
        }
        _ if !store.has(queue) => store.create(queue, metadata).map(drop),
        _ => store.lock(queue, |locked| act_on_queue(locked, random, text, metadata)),
    };
    assert!(!matches!(outcome, Err(QueueRefusal::Account(Refusal::Disk(_)))), "{outcome:?}");
}

fn act_on_queue(
    locked: &mut LockedQueue<'_>,
    random: &mut Rng,
    text: String,
    metadata: Metadata,
) -> Result<(), QueueRefusal> {
    let some = random.choice(locked.by_arrival(0).map(|entry| entry.0).collect::<Vec<_>>());
    match (random.u8(..100), some) {
        (0..12, Some(seq)) => locked.delete(seq),
        (12..24, Some(seq)) => {
            locked.update(seq, DAY, random.bool().then(|| text.into())).map(drop)
        }
        (24..36, _) => locked.receive(&locked.pick(1), DAY),
        (36..38, _) => locked.clear(),
        (38..42, _) => locked.set(Change::Metadata(metadata)),
        (42..46, _) => {
            let (start, permission) = (Some(locked.now()), Some("rp".into()));
            let policy = Policy { id: "readers".into(), start, expiry: None, permission };
            locked.set(Change::Policies(vec![policy]))
        }
        _ => {
            // Clocks move by whole days, so nothing expires while a test looks.
            let (delay, ttl) = (DAY * random.u32(..2), DAY * random.u32(2..6) + DAY / 2);
            locked
                .put(None, |now, random| Message::new(text.into(), delay, ttl, now, random))
                .map(drop)
        }
    }
}

fn put(engine: &Engine, queue: &str, text: &str) {
    let (holdings, queue) = (engine.account(DEVELOPMENT_ACCOUNT).unwrap(), queue.parse().unwrap());
    let store = &holdings.queues.store;
    store.create(&queue, Metadata::default()).ok();
    let make = |now, random: &mut _| Message::new(text.into(), Duration::ZERO, DAY, now, random);
    store.lock(&queue, |locked| locked.put(None, make).map(drop)).unwrap();
}

fn compact(engine: &Engine, step: impl FnMut()) {
    engine.compact(step).unwrap();
}
