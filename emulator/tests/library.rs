//! The public Rust API, as another crate's tests use it.

use std::{
    fs,
    io::Write,
    net::{Ipv4Addr, TcpListener},
    time::{Duration, Instant},
};

use compat_tests::{Client, KEY, Response, wait_until};
use linarite::{
    Builder, Emulator, Error, EventKind, Fault, FaultCode, FindingKind, MessageState, Operation,
};

const HOUR: Duration = Duration::from_hours(1);

fn port(emulator: &Emulator) -> u16 {
    emulator.url().rsplit(':').next().unwrap().parse().unwrap()
}

fn start(builder: Builder) -> (Emulator, Client) {
    let emulator = builder.queue("jobs").start().unwrap();
    let client = Client::new(port(&emulator));
    (emulator, client)
}

/// The status of a put, or `None` if the connection is closed instead.
fn put(client: &Client) -> Option<u16> {
    client.request("POST", "/jobs/messages").message("x").try_send().ok().map(|reply| reply.status)
}

#[test]
fn it_starts_empty_on_a_free_loopback_port() -> Result<(), Error> {
    let emulator = Emulator::start()?;
    let url = format!("http://127.0.0.1:{}", port(&emulator));
    let (text, blob_url) = (emulator.connection_string(), emulator.blob_url());
    let start = format!(
        "DefaultEndpointsProtocol=http;AccountName=devstoreaccount1;AccountKey={KEY};\
         BlobEndpoint={blob_url}/devstoreaccount1;QueueEndpoint={url}/devstoreaccount1;\
         TableEndpoint=http://127.0.0.1:"
    );
    let table = text.strip_prefix(&start).and_then(|rest| rest.strip_suffix("/devstoreaccount1;"));
    assert_eq!(emulator.table_url(), format!("http://127.0.0.1:{}", table.expect(&text)));
    Client::for_tables(table.unwrap().parse().unwrap())
        .request("GET", "/Tables")
        .send()
        .expect(200);
    assert_eq!(format!("{emulator:?}"), format!("Emulator {{ url: {url:?}, .. }}"));
    let listing = Client::new(port(&emulator)).request("GET", "?comp=list").send();
    assert!(listing.body.contains("<Queues />"), "{listing:?}");
    Ok(())
}

#[test]
fn two_in_one_process_share_nothing() -> Result<(), Error> {
    let builder = Emulator::builder();
    let ((one, first), (_other, second)) = (start(builder.clone()), start(builder));
    for client in [&first, &second] {
        client.put("jobs", "x");
        client.receive("jobs", 1, 3600);
    }
    one.advance(HOUR)?;
    assert_eq!([first.peek("jobs").len(), second.peek("jobs").len()], [1, 0]);
    one.add_fault(Fault::error(FaultCode::ServerBusy))?;
    assert_eq!([put(&first), put(&second)], [Some(503), Some(201)]);
    drop(one);
    assert_eq!(second.count("jobs"), 2);
    Ok(())
}

#[test]
fn each_typed_fault_has_its_effect() -> Result<(), Error> {
    let (emulator, client) = start(Emulator::builder());
    let busy = || Fault::error(FaultCode::ServerBusy);
    for (fault, statuses, stored) in [
        (busy().times(1), [Some(503), Some(201)], 1),
        (Fault::error(FaultCode::OperationTimedOut), [Some(500); 2], 0),
        (busy().operation(Operation::GetMessages), [Some(201); 2], 2),
        (busy().queue("mail-*"), [Some(201); 2], 2),
        (busy().probability(0.0, 1), [Some(201); 2], 2),
        (Fault::disconnect(), [None; 2], 0),
        (Fault::drop_reply(), [None; 2], 2),
    ] {
        emulator.reset()?;
        emulator.add_fault(fault.clone())?;
        assert_eq!([put(&client), put(&client)], statuses, "{fault:?}");
        emulator.clear_faults();
        assert_eq!(client.count("jobs"), stored, "{fault:?}");
    }

    emulator.reset()?;
    emulator.add_fault(Fault::delay(Duration::from_millis(50)).times(2))?;
    let begun = Instant::now();
    for text in ["first", "second"] {
        client.put("jobs", text);
    }
    assert!(begun.elapsed() >= Duration::from_millis(100));
    emulator.add_fault(Fault::reorder().times(1))?;
    emulator.add_fault(Fault::duplicate())?;
    let texts = [(); 3].map(|()| client.receive("jobs", 1, 3600).remove(0).text);
    assert_eq!(texts, ["second", "first", "first"]);
    emulator.add_fault(Fault::throttle(1))?;
    wait_until("a refusal", || (put(&client) == Some(503)).then_some(()));
    Ok(())
}

#[test]
fn reset_goes_back_to_the_seed_file() -> Result<(), Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, r#"{"queues": [{"name": "jobs", "messages": ["seeded"]}]}"#).unwrap();
    let (emulator, client) = start(Emulator::builder().seed_file(file.path()));
    emulator.advance(7 * 24 * HOUR)?;
    assert_eq!(client.count("jobs"), 0);
    emulator.reset()?;
    assert_eq!(client.peek("jobs")[0].text, "seeded");
    let clock = client.control("GET", "/accounts/devstoreaccount1/clock").send();
    assert_eq!(clock.json()["offset"], "0s");
    Ok(())
}

#[test]
fn strict_keeps_a_deleted_name() {
    let (_emulator, client) = start(Emulator::builder().strict());
    client.request("DELETE", "/jobs").send().expect(204);
    client.request("PUT", "/jobs").send().expect_error(409, "QueueBeingDeleted");
}

#[test]
fn an_error_names_its_cause() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let at = Emulator::builder().host(Ipv4Addr::LOCALHOST.into());
    let emulator = Emulator::start().unwrap();
    for (result, cause) in [
        (at.port(taken.local_addr().unwrap().port()).start().map(drop), "already in use"),
        (Emulator::builder().queue("Jobs").start().map(drop), "the queue name \"Jobs\""),
        (Emulator::builder().seed_file("no-such.json").start().map(drop), "no-such.json"),
        (emulator.advance(Duration::MAX), "100 years"),
        (emulator.add_fault(Fault::throttle(0)), "rate: must be at least 1"),
        (emulator.add_fault(Fault::disconnect().probability(f64::NAN, 0)), "probability"),
    ] {
        let error: Box<dyn std::error::Error + Send + Sync> = result.unwrap_err().into();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn dropping_it_within_a_runtime_ends_its_requests_and_connections() -> Result<(), Error> {
    let (emulator, client) = start(Emulator::builder());
    emulator.add_fault(Fault::delay(Duration::from_mins(10)))?;
    let mut waiting = std::io::BufReader::new(client.connect().unwrap());
    waiting.get_mut().write_all(&client.request("GET", "?comp=list").to_bytes()).unwrap();
    let faults = client.control("GET", "/accounts/devstoreaccount1/faults");
    wait_until("the delay", || (faults.send().json()["faults"][0]["fired"] == 1).then_some(()));

    // It may go to another thread, as a shared fixture does.
    tokio::spawn(async move { drop(emulator) }).await.unwrap();
    Response::read(&mut waiting, "GET").unwrap().expect(200);
    assert!(faults.send_on(&mut waiting).is_err());
    Ok(())
}

#[test]
fn it_serves_blobs_with_their_own_seed_and_faults() -> Result<(), Error> {
    let emulator = Emulator::builder().queue("jobs").container("claims").start()?;
    let blob_port = emulator.blob_url().rsplit(':').next().unwrap().parse().unwrap();
    let (queues, blobs) = (Client::new(port(&emulator)), Client::new(blob_port));
    let upload = || {
        blobs
            .request("PUT", "/claims/a")
            .header("x-ms-blob-type", "BlockBlob")
            .body("x")
            .send()
            .status
    };
    emulator.add_fault(Fault::error(FaultCode::InternalError).times(1))?;
    emulator.add_fault(Fault::error(FaultCode::ServerBusy).container("cl*").times(1))?;
    assert_eq!([upload(), upload()], [503, 201]);
    assert_eq!(put(&queues), Some(500));
    emulator.add_fault(Fault::error(FaultCode::ServerBusy).blob_service())?;
    blobs.request("GET", "?comp=list").send().expect(503);

    emulator.reset()?;
    blobs.request("GET", "/claims/a").send().expect_error(404, "BlobNotFound");
    drop(emulator);
    assert!(blobs.connect().is_err());
    Ok(())
}

#[test]
fn a_test_can_look_at_messages_history_and_findings() -> Result<(), Error> {
    let (emulator, client) = start(Emulator::builder());
    client.put("jobs", "slow");
    let held = client.receive("jobs", 1, 3600).remove(0);
    let [seen] = &emulator.messages("jobs")?[..] else { panic!() };
    assert_eq!((&seen.id, &*seen.text, seen.state), (&held.id, "slow", MessageState::Leased));
    assert_eq!(seen.expiration_time, Some(seen.insertion_time + 168 * HOUR));
    emulator.advance(2 * HOUR)?;
    client.delete("jobs", &held);

    let events = emulator.history("jobs", &held.id)?;
    let kinds: Vec<_> = events.iter().map(|event| event.kind).collect();
    assert_eq!(kinds, [EventKind::Put, EventKind::Received, EventKind::Lapsed, EventKind::Deleted]);
    assert_eq!(events[2].time, events[1].time + HOUR);
    let [finding] = &emulator.findings()[..] else { panic!() };
    assert_eq!((finding.kind, &finding.message_ids), (FindingKind::LeaseOverrun, &vec![held.id]));
    assert!(emulator.messages("jbos").unwrap_err().to_string().contains("jbos"));
    emulator.reset()?;
    assert_eq!(emulator.findings(), []);
    Ok(())
}

#[test]
fn a_handle_knows_how_often_its_rule_fired() -> Result<(), Error> {
    let (emulator, client) = start(Emulator::builder());
    let fault = emulator.inject(Fault::error(FaultCode::ServerBusy))?;
    put(&client);
    fault.remove();
    put(&client);
    assert_eq!(fault.fired()?, 1);
    let log: Vec<_> = emulator.requests().iter().map(|one| (one.status, one.fault)).collect();
    assert_eq!(log, [(Some(503), Some(fault.id())), (Some(201), None)]);
    Ok(())
}

#[test]
fn chaos_repeats_for_the_same_seed() {
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let (_emulator, client) = start(Emulator::builder().chaos(seed));
        (0..100).map(|_| put(&client)).collect::<Vec<_>>()
    });
    assert!(first == again && first != other);
}

#[tokio::test]
async fn a_wait_ends_when_the_queue_is_so_or_says_what_is_left() -> Result<(), Error> {
    let (emulator, client) = start(Emulator::builder());
    let fill = async { client.put("jobs", "stuck") };
    let (filled, sent) = tokio::join!(emulator.wait_for_messages_async("jobs", 1, HOUR), fill);
    assert_eq!(filled?, emulator.wait_for_messages("jobs", 1, Duration::MAX)?);
    let left = emulator.wait_until_empty("jobs", Duration::ZERO).unwrap_err().to_string();
    assert!(left.contains("1 ready") && left.contains("\"stuck\""), "{left}");
    let empty = async { client.delete("jobs", &sent) };
    tokio::join!(emulator.wait_until_empty_async("jobs", HOUR), empty).0
}

#[test]
fn an_identity_has_variables_that_lead_to_its_tokens_and_trust() {
    let emulator = Emulator::builder().role("queue-sender:jobs").start().unwrap();
    let variables: std::collections::HashMap<_, _> = emulator.environment().collect();
    let value = |name: &str| variables[name].unwrap();
    assert_eq!(
        value("AZURE_STORAGE_QUEUE_ENDPOINT"),
        format!("{}/devstoreaccount1", emulator.url())
    );
    assert!(emulator.url().starts_with("https://") && variables["AZURE_CLIENT_SECRET"].is_none());

    let address = value("IDENTITY_ENDPOINT").strip_prefix("http://127.0.0.1:").unwrap();
    let (port, path) = address.split_at(address.find('/').unwrap());
    let target = format!("{path}?api-version=2019-08-01&resource=https://storage.azure.com");
    let request = Client::new(port.parse().unwrap()).unsigned().raw("GET", &target);
    request.header("X-IDENTITY-HEADER", value("IDENTITY_HEADER")).send().expect(200);
    assert_eq!(emulator.needed_roles(), [""; 0]);

    let files = [emulator.certificate().unwrap().to_owned(), value("SSL_CERT_FILE").into()];
    assert!(files.iter().all(|file| file.is_file()));
    drop(variables);
    drop(emulator);
    assert!(!files.iter().any(|file| file.exists()));
    assert_eq!(Emulator::start().unwrap().environment().count(), 0);
    let error = Emulator::builder().role("Owner").start().unwrap_err();
    assert!(error.to_string().contains("not a data role"));
}

#[test]
fn tables_are_seeded_shortened_logged_and_reset() -> Result<(), Error> {
    let emulator = Emulator::builder().table("Jobs").start()?;
    let client =
        Client::for_tables(emulator.table_url().rsplit(':').next().unwrap().parse().unwrap());
    client.request("PUT", "/jobs(PartitionKey='a',RowKey='b')").body("{}").send().expect(204);
    emulator.add_fault(Fault::short_page().table("JOB?").times(1))?;
    let count = || client.request("GET", "/jobs").send().json()["value"].as_array().unwrap().len();
    assert_eq!([count(), count()], [0, 1]);
    let first = emulator.requests().remove(0);
    assert_eq!((first.table.as_deref(), first.blob), (Some("jobs"), None));
    emulator.reset()?;
    assert_eq!(count(), 0);
    Ok(())
}
