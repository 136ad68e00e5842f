//! HTTP as clients really speak it. The emulator's own tests cover timeouts, on a paused clock.

use std::io::{BufReader, Read, Write};
use std::net::Shutdown;

use compat_tests::Response;

use crate::rig::{Rig, assert_azure_error};

pub(crate) const BODY: &str = "<QueueMessage><MessageText>hello</MessageText></QueueMessage>";

/// The head of a put of [`BODY`] that waits to be asked for it.
pub(crate) fn expectant_head(rig: &Rig) -> Vec<u8> {
    let request = rig.request("POST", "/jobs/messages").header("Expect", "100-continue");
    request.header("Content-Length", &BODY.len().to_string()).to_bytes()
}

#[test]
fn a_connection_outlasts_refusals() {
    let rig = Rig::new();
    let mut connection = BufReader::new(rig.connect().unwrap());
    for (request, status) in [
        (rig.putting("", "one"), 201),
        (rig.unsigned().request("POST", "/jobs/messages").message(&"x".repeat(60_000)), 401),
        (rig.request("HEAD", "/gone?comp=metadata"), 404),
        (rig.putting("", &"x".repeat(70_000)), 413),
        (rig.steer("POST", "/nowhere").body("x".repeat(60_000)), 404),
        (rig.steer("HEAD", "/state"), 200),
        (rig.putting("", "two"), 201),
    ] {
        request.send_on(&mut connection).unwrap().expect(status);
    }
    assert_eq!(rig.visible(), ["one", "two"]);
}

/// Otherwise a client's pool would send its next request into a closed connection.
#[test]
fn a_refusal_that_leaves_the_body_unread_says_that_it_closes() {
    let rig = Rig::new();
    for (request, status) in [
        (rig.steer("PUT", "/state"), 400),
        (rig.control("PUT", "/accounts/nobody/state"), 404),
        (rig.steer("POST", "/clock"), 413),
        (rig.steer("POST", "/nowhere"), 404),
    ] {
        let refusal = request.body("?".repeat(2 << 20)).send().expect(status);
        assert_eq!(refusal.header("connection"), Some("close"), "{refusal:?}");
    }
}

#[test]
fn pipelined_requests_are_answered_in_order() {
    let rig = Rig::new();
    let requests = [rig.putting("", "one"), rig.request("GET", "/jobs/messages")];
    let bytes = [requests[0].to_bytes(), requests[1].to_bytes(), b"?\r\n\r\n".to_vec()].concat();
    let mut connection = rig.open_with(&bytes);
    let mut next = || Response::read(&mut connection, "GET").unwrap();
    next().expect(201);
    assert_eq!(next().element("MessageText"), "one");
    assert_azure_error(&next(), 400, "InvalidInput");
}

#[test]
fn pipelined_metadata_keeps_its_case_behind_bodies_that_quote_other_spellings() {
    let rig = Rig::new();
    let quote = "\r\n\r\nPUT /jobs HTTP/1.1\r\nx-ms-meta-TEAM: a\r\n\r\n";
    let body = BODY.replace("hello", quote);
    let chunks = format!("{:x}\r\n{body}\r\n0\r\nx-ms-meta-TEAM: a\r\n\r\n", body.len());
    let chunked = rig.request("POST", "/jobs/messages").header("Transfer-Encoding", "chunked");
    let creating = |queue, count| {
        let request = rig.request("PUT", queue).header("x-ms-meta-Team", "a");
        (0..count).fold(request, |all, number| all.header(&format!("x-ms-meta-Key{number}"), "b"))
    };
    let mut connection = rig.open_with(
        &[
            rig.putting("", quote).to_bytes(),
            creating("/few", 1).to_bytes(),
            [chunked.to_bytes(), chunks.into()].concat(),
            creating("/many", 300).to_bytes(),
            creating("/more", 2).to_bytes(),
        ]
        .concat(),
    );
    for _ in 0..5 {
        Response::read(&mut connection, "PUT").unwrap().expect(201);
    }
    for (queue, count) in [("few", 1), ("many", 300), ("more", 2)] {
        let headers = rig.request("GET", &format!("/{queue}?comp=metadata")).send().headers;
        let spelt = |start| headers.iter().filter(|(name, _)| name.starts_with(start)).count();
        assert_eq!((spelt("x-ms-meta-Team"), spelt("x-ms-meta-Key")), (1, count), "{queue}");
    }
}

#[test]
fn a_client_that_expects_100_continue_gets_it() {
    let rig = Rig::new();
    let mut connection = rig.open_with(&expectant_head(&rig));
    Response::read(&mut connection, "POST").unwrap().expect(100);
    connection.get_mut().write_all(BODY.as_bytes()).unwrap();
    Response::read(&mut connection, "POST").unwrap().expect(201);
    assert_eq!(rig.visible(), ["hello"]);
}

#[test]
fn a_chunked_body_is_read_and_a_broken_one_refused() {
    let rig = Rig::new();
    let head = rig.request("POST", "/jobs/messages").header("Transfer-Encoding", "chunked");
    let send = |chunks: &str| {
        let mut connection = rig.open_with(&[&head.to_bytes(), chunks.as_bytes()].concat());
        Response::read(&mut connection, "POST").unwrap()
    };
    let (start, end) = BODY.split_at(0x1d);
    send(&format!("1D;note\r\n{start}\r\n{:x}\r\n{end}\r\n0\r\nA: b\r\n\r\n", end.len()))
        .expect(201);
    assert_azure_error(&send("zz\r\n"), 400, "InvalidInput");
    let padded = send(&format!("{:017x}\r\n{BODY}\r\n0\r\n\r\n", BODY.len())).expect(201);
    assert_eq!(padded.header("connection"), Some("close"));
    assert_eq!(rig.visible(), ["hello", "hello"]);
}

#[test]
fn a_client_that_stops_sending_is_served_only_if_its_request_is_whole() {
    let rig = Rig::new();
    let bytes = rig.request("POST", "/jobs/messages").body(format!("{BODY} ")).to_bytes();
    for (missing, status) in [(1, 400), (0, 201)] {
        let mut connection = rig.open_with(&bytes[..bytes.len() - missing]);
        connection.get_ref().shutdown(Shutdown::Write).unwrap();
        Response::read(&mut connection, "POST").unwrap().expect(status);
        assert_eq!(connection.read(&mut [0]).unwrap(), 0, "the server closes its side too");
    }
    assert_eq!(rig.visible(), ["hello"]);
}

#[test]
fn an_offer_to_upgrade_is_passed_over() {
    let rig = Rig::new();
    let create = rig.request("PUT", "/orders").header("x-ms-meta-Team", "a");
    create.header("Connection", "Upgrade").header("Upgrade", "h2c").send().expect(201);
}

#[test]
fn health_needs_no_credentials_host_or_modern_client() {
    let rig = Rig::new();
    for request in ["GET /_linarite/health HTTP/1.0", "HEAD /_linarite/health?t=1 HTTP/1.0"] {
        let mut connection = rig.open_with(format!("{request}\r\n\r\n").as_bytes());
        Response::read(&mut connection, &request[..4]).unwrap().expect(200);
    }
}

#[test]
fn what_is_not_http_gets_an_azure_error() {
    let rig = Rig::new();
    for bytes in [
        &b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03"[..],
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        b"GET /a b HTTP/1.1\r\n\r\n",
        b"GET / HTTP/1.1\r\nno colon\r\n\r\n",
        b"PUT / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
        b"PUT / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
        b"PUT / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n",
    ] {
        let refusal = Response::read(&mut rig.open_with(bytes), "GET").unwrap();
        assert_azure_error(&refusal, 400, "InvalidInput");
    }
}
