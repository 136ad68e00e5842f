//! The commands that steer a running Linarite.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
};

use compat_tests::Server;
use serde_json::json;

use crate::scene::{Scene, run, sorted};

#[test]
fn advancing_the_clock_ends_a_lease() {
    let scene = Scene::with(&["leased"]);
    scene.client.receive("orders", 1, 3600);
    assert!(scene.run("clock advance 30m").exits(0).stdout.ends_with("Z, 30m ahead\n"));
    assert!(scene.texts("orders").is_empty());
    assert_eq!(scene.run("clock advance 30m --json").json()["offset"], "1h");
    assert_eq!(scene.texts("orders"), ["leased"]);
    scene.run("clock advance 90").exits(2).says("such as \"90s\"");
}

#[test]
fn faults_are_added_listed_and_cleared() {
    let scene = Scene::with(&[]);
    let add = "fault add error --code InternalError --operation PutMessage --queue ord* --times 2";
    assert_eq!(scene.run(add).exits(0).stdout, "Added fault rule 1\n");
    assert_eq!(scene.run("fault add delay --delay 1ms --json").json()["id"], 2);
    scene.run("fault clear 2").exits(0);
    let put = scene.client.request("POST", "/orders/messages").message("x");
    put.send().expect_error(500, "InternalError");
    assert_eq!(
        scene.run("fault list").exits(0).stdout,
        "ID  EFFECT  OPERATION   QUEUE  FIRED  SETTINGS\n\
         1   error   PutMessage  ord*   1      code=InternalError times=2\n"
    );
    scene.run("fault clear").exits(0);
    put.send().expect(201);
    scene.run("fault add delay").exits(1).says("needs one");
    scene.run("fault add error --operation Put").exits(1).says("PutMessage");
    scene.run("fault add error --probability NaN").exits(2);
    assert_eq!(scene.run("fault list --json").json(), json!([]));
}

#[test]
fn an_export_survives_a_reset_and_an_import() {
    let scene = Scene::with(&["one", "two\u{9b}\n"]);
    scene.run("export state.json").exits(0);
    let printed = scene.run("export").exits(0).stdout;
    assert!(!printed.contains('\u{9b}'));
    for import in ["import state.json", "import"] {
        scene.run("reset").exits(0);
        assert_eq!(scene.client.count("orders"), 0);
        scene.run_with_input(import, &printed).exits(0);
        assert_eq!(scene.texts("orders"), ["one", "two\u{9b}\n"]);
    }
}

pub(crate) fn names_in(scene: &Scene) -> Vec<String> {
    let entries = fs::read_dir(scene.path("")).unwrap();
    sorted(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect())
}

#[cfg(unix)]
#[test]
fn an_export_replaces_the_file_behind_a_link_and_keeps_its_permissions() {
    use std::{
        io,
        os::unix::fs::{PermissionsExt, symlink},
    };
    let scene = Scene::with(&["one"]);
    scene.write("state.json", "earlier");
    fs::set_permissions(scene.path("state.json"), fs::Permissions::from_mode(0o640)).unwrap();
    let earlier = fs::File::open(scene.path("state.json")).unwrap();
    for (link, file) in [("link", "state.json"), ("loose", "new.json")] {
        symlink(file, scene.path(link)).unwrap();
        scene.run(&format!("export {link}")).exits(0);
        assert_eq!(fs::read_to_string(scene.path(file)).unwrap(), scene.run("export").stdout);
    }
    assert_eq!(io::read_to_string(earlier).unwrap(), "earlier", "it is never written to");
    assert_eq!(fs::metadata(scene.path("state.json")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(names_in(&scene), ["link", "loose", "new.json", "state.json"]);
}

#[cfg(unix)]
#[test]
fn an_export_goes_into_a_fifo_or_an_open_descriptor() {
    use std::{io, process::Command};
    let scene = Scene::with(&["one"]);
    let whole = scene.run("export").stdout;
    assert!(Command::new("mkfifo").arg(scene.path("fifo")).status().unwrap().success());
    let export = scene.start("export fifo");
    assert_eq!(fs::read_to_string(scene.path("fifo")).unwrap(), whole);
    export.wait().exits(0);

    let piped = scene.command("export /dev/stdout").output().unwrap();
    assert!(piped.stdout.starts_with(whole.as_bytes()), "{piped:?}");
    scene.write("held", "");
    let held = fs::File::open(scene.path("held")).unwrap();
    let stderr = fs::File::create(scene.path("held")).unwrap();
    assert!(scene.command("export /dev/stderr").stderr(stderr).output().unwrap().status.success());
    assert_eq!(io::read_to_string(held).unwrap(), whole);
}

#[test]
fn an_export_that_breaks_off_or_is_interrupted_leaves_only_the_earlier_file() {
    let scene = Scene::with(&[]);
    scene.write("state.json", "earlier");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let account = scene.server.connection_string();
    let account = account.replace(scene.server.url(), &format!("http://{address}"));
    for interrupted in [false, cfg!(unix)] {
        let export = scene.start(&format!("export state.json --connection-string {account}"));
        let (mut socket, _) = server.accept().unwrap();
        BufReader::new(&socket).lines().find(|line| line.as_ref().unwrap().is_empty());
        let start = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{\n\r\n";
        socket.write_all(start).unwrap();
        if interrupted {
            #[cfg(unix)]
            export.signal(compat_tests::Signal::INT);
            assert_eq!(export.wait().code, None);
        } else {
            drop(socket);
            export.wait().exits(1).says("state.json is unchanged: the export is incomplete");
        }
        assert_eq!(fs::read_to_string(scene.path("state.json")).unwrap(), "earlier");
        assert_eq!(names_in(&scene), ["state.json"]);
    }
}

#[test]
fn a_bad_import_names_its_fault_and_changes_nothing() {
    let scene = Scene::with(&["kept"]);
    // The server refuses a large file while most of it is still to be sent.
    for padding in [0, 8 << 20] {
        let state = format!(r#"{{"queues": [{{"name": "A"}}]{}}}"#, " ".repeat(padding));
        scene.run_with_input("import", state).exits(1).says("queues[0].name");
    }
    scene.run("import missing.json").exits(1).says("cannot read missing.json");
    scene.run("import").exits(1).says("EOF");
    assert_eq!(scene.texts("orders"), ["kept"]);
}

#[test]
fn a_control_token_is_asked_for_and_a_refused_export_keeps_the_old_file() {
    let scene = Scene::on(Server::start(&["--in-memory", "--control-token", "sesame"]));
    scene.write("state.json", "earlier");
    scene.run("export state.json").exits(1).says("LINARITE_CONTROL_TOKEN");
    assert_eq!(fs::read_to_string(scene.path("state.json")).unwrap(), "earlier");
    scene.run("fault list --control-token sesame").exits(0);
    run(scene.command("reset").env("LINARITE_CONTROL_TOKEN", "sesame")).exits(0);
}

#[cfg(unix)]
#[test]
fn watch_prints_events_until_the_server_stops() {
    let scene = Scene::with(&[]);
    scene.client.create_queue("other");
    let (people, scripts) = (scene.start("watch orders"), scene.start("watch --json"));
    people.wait_for("watching orders");
    scripts.wait_for("watching all queues");
    scene.client.put("other", "elsewhere");
    let message = scene.client.put("orders", "two\nlines");
    scene.client.delete("orders", &scene.client.receive("orders", 1, 3600)[0]);
    people.wait_for("deleted");
    scripts.wait_for("deleted");
    scene.server.signal(compat_tests::Signal::TERM);

    let lines = people.wait().exits(1).stdout;
    assert_eq!(lines.lines().count(), 3, "{lines}");
    assert!(lines.contains(&format!("Z  orders  put       {}  two\\nlines\n", message.id)));
    let events = scripts.wait().stdout;
    let kind = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["type"].clone();
    assert_eq!(events.lines().map(kind).collect::<Vec<_>>(), ["put", "put", "received", "deleted"]);
}
