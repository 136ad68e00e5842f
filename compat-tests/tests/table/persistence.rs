//! Tables in a data folder: kills, restarts and repair.

use std::{
    fs,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use compat_tests::{Server, command, wait_until};
use serde_json::json;
use tempfile::TempDir;

use crate::rig::{Rig, at, every_type, operation, upsert, with_transaction};

#[test]
fn everything_outlasts_a_kill_and_a_start_without_the_service() {
    let location = TempDir::new().unwrap();
    let rig = Rig::in_folder(location.path());
    for name in ["Jobs", "gone"] {
        rig.create(name).expect(201);
    }
    rig.insert("a/b", every_type()).expect(201);
    rig.insert("a/deleted", json!({})).expect(201);
    rig.transact(&[
        operation("PATCH", &at("a/b"), "\r\n{\"More\":1}"),
        operation("DELETE", &at("a/deleted"), "If-Match: *"),
    ]);
    let policy =
        "<SignedIdentifiers><SignedIdentifier><Id>w</Id></SignedIdentifier></SignedIdentifiers>";
    rig.request("PUT", "/jobs?comp=acl").body(policy).send().expect(204);
    rig.request("DELETE", "/Tables('gone')").send().expect(204);
    let export = rig.steer("GET", "/state").send().body;
    drop(rig);

    drop(Server::start(&["--location", location.path().to_str().unwrap(), "--queue", "orders"]));
    let rig = Rig::in_folder(location.path());
    rig.server.client().request("DELETE", "/orders").send().expect(204);
    assert_eq!(rig.steer("GET", "/state").send().body, export);
    assert_eq!((rig.all(), &rig.properties("a/b")["More"]), (vec!["a/b".to_owned()], &json!(1)));
}

#[test]
fn a_kill_keeps_every_acknowledged_transaction_and_none_in_part() {
    let (location, acknowledged) = (TempDir::new().unwrap(), [(); 4].map(|()| AtomicU64::new(0)));
    for _ in 0..3 {
        let mut rig = Rig::in_folder(location.path());
        rig.create("jobs");
        let client = (*rig).clone();
        thread::scope(|scope| {
            for (partition, last) in acknowledged.iter().enumerate() {
                let stored = rig.filtered(&format!("PartitionKey eq '{partition}'")).json();
                let rounds = stored["value"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|each| each["Round"].as_u64().unwrap())
                    .collect::<Vec<_>>();
                let round = rounds.first().copied().unwrap_or(0);
                assert!(
                    (round == 0 || rounds == [round; 10]) && round >= last.load(Relaxed),
                    "{rounds:?} after {last:?}"
                );
                let client = &client;
                scope.spawn(move || {
                    for round in round + 1..round + 100_000 {
                        let writes = (0..10)
                            .map(|row| {
                                upsert(&format!("{partition}/{row}"), &json!({"Round": round}))
                            })
                            .collect::<Vec<_>>();
                        let Ok(answer) =
                            with_transaction(client.request("POST", "/$batch"), &writes).try_send()
                        else {
                            break;
                        };
                        answer.expect(202);
                        last.store(round, Relaxed);
                    }
                });
            }
            let total = || acknowledged.iter().map(|last| last.load(Relaxed)).sum::<u64>();
            let before = total();
            wait_until("some writes", || (total() > before + 40).then_some(()));
            rig.server.kill();
        });
    }
}

#[test]
fn repair_keeps_the_entities_of_a_table_whose_record_is_lost() {
    let location = TempDir::new().unwrap();
    let rig = Rig::in_folder(location.path());
    rig.create("jobs").expect(201);
    rig.insert("a/b", json!({"N": 1})).expect(201);
    drop(rig);
    let journal = location.path().join("__linarite__/00000000.journal");
    let mut bytes = fs::read(&journal).unwrap();
    let name = bytes.windows(4).position(|window| window == b"jobs").unwrap();
    bytes[name] ^= 1;
    fs::write(journal, bytes).unwrap();

    let report = command().args(["repair", "--location"]).arg(location.path()).output().unwrap();
    let report = String::from_utf8(report.stdout).unwrap();
    assert!(
        report.contains("its entities are now in devstoreaccount1/recovered0")
            && report.contains("1 entities"),
        "{report}"
    );
    let rig = Rig::in_folder(location.path());
    assert_eq!(rig.request("GET", "/recovered0").send().json()["value"][0]["N"], 1);
}
