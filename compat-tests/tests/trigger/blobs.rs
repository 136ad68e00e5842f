//! `linarite blob`, and what the other client commands do about Blob.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::{Command, Stdio},
};

use compat_tests::{ACCOUNT, KEY, Server, WITH_BLOB, binary, command, encode, sign};
use serde_json::{Value, json};

use crate::{
    access::run_as,
    control::names_in,
    scene::{Process, Scene, Vacant, numbered, run, sorted},
};

/// What the client sends or fetches in one request.
const PIECE: usize = 4 << 20;

/// With the empty container `files`.
fn scene() -> Scene {
    let flags = ["--in-memory", "--silent", "--queue", "orders", "--container", "files"];
    Scene::on(Server::start(&[&flags[..], &WITH_BLOB].concat()))
}

/// No two pieces are alike.
fn content(length: usize) -> Vec<u8> {
    let mut bytes = (0..=250).collect::<Vec<u8>>().repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

fn store(scene: &Scene, name: &str, text: &str) {
    let put = scene.server.blob_client().request("PUT", &format!("/files/{}", encode(name)));
    put.header("x-ms-blob-type", "BlockBlob").body(text).send().expect(201);
}

fn stored(scene: &Scene, name: &str) -> String {
    let get = scene.server.blob_client().request("GET", &format!("/files/{}", encode(name)));
    get.send().expect(200).body
}

fn names(listing: &Value) -> Vec<String> {
    listing.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap().into()).collect()
}

#[test]
fn containers_and_blobs_are_made_listed_and_deleted() {
    let scene = scene();
    assert_eq!(scene.run("blob create mail").exits(0).stdout, "Created mail\n");
    assert_eq!(
        scene.run("blob create mail --json").json(),
        json!({"name": "mail", "created": false})
    );
    assert_eq!(names(&scene.run("blob list --json").json()), ["files", "mail"]);

    let put = scene.run_with_input("blob put mail/a/b.txt --content-type text/plain", "hello");
    assert_eq!(put.exits(0).stdout, "Put 5 B in mail/a/b.txt\n");
    let table = scene.run("blob list mail").exits(0).stdout;
    assert!(
        table.starts_with("BLOB     BYTES  TYPE        MODIFIED\na/b.txt  5      text/plain  2")
    );
    assert_eq!(scene.run("blob get mail/a/b.txt").exits(0).stdout, "hello");

    scene.run("blob delete mail").exits(2).says("as in mail/a.txt");
    scene.run("blob delete mail/").exits(2);
    let deleted = scene.run("blob delete mail/a/b.txt --json").json();
    assert_eq!(deleted, json!({"container": "mail", "name": "a/b.txt"}));
    assert_eq!(scene.run("blob list mail --json").json(), json!([]));
    scene.run("blob delete --container mail").exits(0);
    assert_eq!(names(&scene.run("blob list --json").json()), ["files"]);
}

#[test]
fn content_of_any_length_goes_up_and_down_without_progress_in_a_log() {
    let scene = scene();
    for length in [0, 1, PIECE, 2 * PIECE + 1] {
        let content = content(length);
        for put in ["blob put files/data input", "blob put files/data"] {
            let ended = scene.run_with_input(&format!("{put} --content-type a/b --json"), &content);
            assert_eq!(ended.stderr, "");
            assert_eq!(ended.json(), json!({"container": "files", "name": "data", "size": length}));
        }
        assert_eq!(scene.run("blob list files --json").json()[0]["contentType"], "a/b");
        assert_eq!(scene.run("blob get files/data copy").exits(0).stderr, "");
        assert!(fs::read(scene.path("copy")).unwrap() == content);
        assert!(scene.command("blob get files/data").output().unwrap().stdout == content);
    }
}

#[test]
fn a_listing_follows_its_pages_and_its_prefix() {
    let scene = scene();
    let all = sorted(numbered(1001));
    let blobs: Vec<_> = all.iter().map(|name| json!({"name": name, "text": ""})).collect();
    let state = json!({"queues": [], "containers": [{"name": "files", "blobs": blobs}]});
    scene.run_with_input("import", state.to_string()).exits(0);
    assert_eq!(names(&scene.run("blob list files --json").json()), all);
    assert_eq!(scene.requests("ListBlobs"), 2);
    assert_eq!(names(&scene.run("blob list files/100 --json").json()), ["100", "1000"]);
}

#[test]
fn odd_names_arrive_as_they_are_and_become_neither_paths_nor_escapes() {
    let scene = scene();
    let odd = [
        " a b ",
        "100%25",
        "?a=b&c#d+",
        "é/茶",
        "../up",
        "..",
        "/lead",
        "a//b/",
        "<&>",
        "\u{9b}2J",
        "\u{FFFE}",
    ];
    for name in odd {
        let blob = format!("files/{name}");
        scene.write("input", name);
        run(scene.command("blob put").args([&blob, "input"])).exits(0);
        assert_eq!(stored(&scene, name), name);
        assert_eq!(run(scene.command("blob get").arg(&blob)).exits(0).stdout, name);
        assert!(
            names(&run(scene.command("blob list --json").arg(&blob)).json()).contains(&name.into())
        );
    }
    assert_eq!(names_in(&scene), ["input"]);
    assert!(scene.run("blob list files").stdout.contains(r"\u{9b}2J"));
    for name in odd {
        let ended = run(scene.command("blob delete").arg(format!("files/{name}"))).exits(0);
        assert!(!ended.stdout.contains('\u{9b}'));
    }
    assert_eq!(scene.run("blob list files --json").json(), json!([]));
}

#[test]
fn an_interrupted_put_leaves_the_old_blob() {
    let scene = scene();
    store(&scene, "data", "old");
    let (reader, mut writer) = std::io::pipe().unwrap();
    let put = Process::start(scene.command("blob put files/data").stdin(reader));
    writer.write_all(&content(PIECE)).unwrap();
    compat_tests::wait_until("a block", || (scene.requests("PutBlock") > 0).then_some(()));
    #[cfg(unix)]
    {
        put.signal(compat_tests::Signal::INT);
        assert_eq!(put.wait().code, None);
    }
    #[cfg(windows)]
    put.kill();
    assert_eq!(stored(&scene, "data"), "old");
}

#[test]
fn a_transfer_gets_past_lost_answers_and_another_programs_blocks() {
    let (scene, content) = (scene(), content(PIECE + 1));
    let block =
        scene.server.blob_client().request("PUT", "/files/data?comp=block&blockid=MDAwMDAx");
    block.body("left over").send().expect(201);
    for operation in ["PutBlock", "PutBlockList", "GetBlob"] {
        scene.run(&format!("fault add drop-reply --operation {operation} --times 1")).exits(0);
    }
    scene.run_with_input("blob put files/data", &content).exits(0);
    scene.run("blob get files/data copy").exits(0);
    assert!(fs::read(scene.path("copy")).unwrap() == content);
}

#[test]
fn a_blob_that_changes_during_a_get_is_an_error() {
    let scene = scene();
    scene.run_with_input("blob put files/data", content(PIECE + 1)).exits(0);
    let mut get = scene.command("blob get files/data");
    let mut get = get.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The first piece does not fit in the pipe, so the second is not yet asked for.
    let mut stdout = BufReader::new(get.stdout.take().unwrap());
    stdout.fill_buf().unwrap();
    scene.run("blob put files/data input").exits(0);
    std::io::copy(&mut stdout, &mut std::io::sink()).unwrap();
    let ended = get.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("the blob changed while it was read"));
}

#[test]
fn a_get_that_falls_short_leaves_only_the_earlier_file() {
    let scene = scene();
    scene.write("copy", "earlier");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let account = format!("BlobEndpoint=http://{}/a?sig=x", server.local_addr().unwrap());
    let half = "206 Partial\r\nContent-Range: bytes 0-1/4\r\nContent-Length: 2\r\n\r\nab";
    for answers in [
        &["206 Partial\r\nContent-Range: bytes 0-3/4\r\n\r\nab"][..],
        &["200 OK\r\n\r\nab"],
        &[half, half],
        &[half, "404 Gone\r\nx-ms-error-code: BlobNotFound\r\n\r\n"],
    ] {
        let get = scene.start(&format!("blob get files/data copy --connection-string {account}"));
        for answer in answers {
            let (mut socket, _) = server.accept().unwrap();
            BufReader::new(&socket).lines().find(|line| line.as_ref().unwrap().is_empty());
            let answer = answer.replacen("\r\n", "\r\nConnection: close\r\n", 1);
            write!(socket, "HTTP/1.1 {answer}").unwrap();
        }
        get.wait().exits(1).says("wrote nothing to copy");
        assert_eq!(fs::read_to_string(scene.path("copy")).unwrap(), "earlier");
        assert_eq!(names_in(&scene), ["copy"]);
    }
}

#[test]
fn a_failure_names_its_cause_and_what_to_do() {
    let (scene, vacant) = (scene(), Vacant::new());
    scene.run("blob put nowhere/a").exits(1).says("`linarite blob create nowhere` makes it");
    scene.run("blob get files/é").exits(1).says("there is no blob files/é");
    scene.run("blob delete --container nowhere").exits(1).says("there is no container nowhere\n");
    scene.run("blob put files/a missing").exits(1).says("cannot read missing");
    scene.run("blob get files/a .").exits(1).says("it is a folder");
    scene.run("blob get files/a missing/a").exits(1).says("cannot write missing/a");
    scene.run("blob list Files").exits(2).says("container name");

    let account = format!("AccountName={ACCOUNT};AccountKey={KEY};{}", vacant.blob_endpoint());
    run_as(&scene, &account, "blob list").exits(1).says("Start the server with --blob");
    let unserved = Scene::on(Server::start(&["--in-memory", "--blobPort", "0"]));
    unserved.run("blob list").exits(1).says("Start it with --blob");
    let wrong = scene.server.connection_string().replace(KEY, "c2VjcmV0");
    run_as(&scene, &wrong, "blob list").exits(1).says("Check AccountName and AccountKey");
}

#[test]
fn an_endpoint_that_an_emulators_connection_string_lacks_is_not_derived() {
    let (scene, vacant) = (scene(), Vacant::new());
    // Even a derived URL would stay on this machine.
    let account =
        format!("AccountName=shop;AccountKey={KEY};EndpointSuffix=localhost:{}", vacant.port);
    let queues = format!("{account};QueueEndpoint={}/shop", scene.server.url());
    run_as(&scene, &queues, "blob list").exits(1).says("has no BlobEndpoint");
    let blobs = format!("{account};{}", vacant.blob_endpoint());
    run_as(&scene, &blobs, "queue list").exits(1).says("has no QueueEndpoint");
}

#[test]
fn a_sas_and_https_work_for_blobs() {
    let scene = scene();
    let signature = sign(KEY, &format!("{ACCOUNT}\nrwdl\nb\nsco\n\n2999-01-01\n\n\n2020-10-02\n"));
    let account = format!(
        "BlobEndpoint={}/{ACCOUNT};SharedAccessSignature=\
         sv=2020-10-02&ss=b&srt=sco&sp=rwdl&se=2999-01-01&sig={}",
        scene.server.announced("Blob: "),
        encode(&signature)
    );
    scene.write("input", content(PIECE + 1));
    for action in ["put files/a input", "list files", "get files/a copy", "delete files/a"] {
        run_as(&scene, &account, &format!("blob {action}")).exits(0);
    }
    let mut inside_exec = command();
    inside_exec.args(["exec", "--tls", "--container", "files", "--"]).arg(binary());
    assert_eq!(names(&run(inside_exec.args(["blob", "list", "--json"])).json()), ["files"]);
}

#[test]
fn the_connection_string_of_a_sas_names_every_service() {
    let scene = scene();
    let whole = scene.server.connection_string();
    let endpoints = &whole[whole.find("BlobEndpoint").unwrap()..];
    let signed = scene.run("sas --json").json();
    let token = signed["token"].as_str().unwrap();
    assert_eq!(signed["connectionString"], format!("{endpoints}SharedAccessSignature={token}"));

    let signed = run_as(&scene, &Vacant::new().connection_string(), "sas orders --json").json();
    for service in ["Blob", "Queue", "Table"] {
        let local = format!("{service}Endpoint=http://127.0.0.1:");
        assert!(signed["connectionString"].as_str().unwrap().contains(&local));
    }
}

#[test]
fn faults_for_blob_are_added_and_listed() {
    let scene = scene();
    scene.run("fault add error --container fi* --operation ListBlobs --times 1").exits(0);
    scene.run("fault add delay --delay 1ms --service blob").exits(0);
    let list = scene.server.blob_client().request("GET", "/files?restype=container&comp=list");
    list.send().expect_error(503, "ServerBusy");
    let table = scene.run("fault list").exits(0).stdout;
    assert!(table.contains("ListBlobs  -      1      service=blob container=fi* code="), "{table}");
    assert!(table.contains("service=blob delay=1ms"), "{table}");
    scene.run("fault add error --service file").exits(2).says("queue, blob, table");
    scene.run("fault add error --service queue --container files").exits(1).says("for queues");
}

#[test]
fn blobs_survive_an_export_a_reset_and_an_import() {
    let (scene, content) = (scene(), content(1 << 20));
    scene.run_with_input("blob put files/data", &content).exits(0);
    scene.run("export state.json").exits(0);
    scene.run("reset").exits(0);
    assert_eq!(scene.run("blob list files --json").json(), json!([]));
    scene.run("import state.json").exits(0);
    assert!(scene.command("blob get files/data").output().unwrap().stdout == content);
}

#[test]
fn health_finds_a_server_that_opens_only_the_blob_port() {
    let (queues, blobs) = (Vacant::new(), Vacant::new());
    let ports = [("LINARITE_PORT", &queues), ("LINARITE_BLOB_PORT", &blobs)];
    let with_ports = |argument: &str| -> Command {
        let mut command = command();
        command.arg(argument).envs(ports.map(|(name, vacant)| (name, vacant.port.to_string())));
        command
    };
    run(&mut with_ports("health")).exits(1);
    let server = Process::start(with_ports("azurite-blob").arg("--in-memory"));
    server.wait_for("successfully listens");
    let up = format!("http://127.0.0.1:{} is up\n", blobs.port);
    assert_eq!(run(&mut with_ports("health")).exits(0).stdout, up);
    run(with_ports("health").arg(format!("http://127.0.0.1:{}", queues.port))).exits(1);
}
