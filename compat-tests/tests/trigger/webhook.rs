//! `trigger --url`.

use std::{net::TcpListener, process::Command};

use crate::scene::{PYTHON, Process, SCRIPTED_HANDLER, Scene, Vacant};

fn handler(scene: &Scene, vacant: &Vacant) -> Process {
    Process::start(
        Command::new(PYTHON)
            .args(["-c", SCRIPTED_HANDLER])
            .current_dir(scene.path(""))
            .env("FUNCTIONS_CUSTOMHANDLER_PORT", vacant.port.to_string()),
    )
}

/// A trigger that allows one attempt, and holds a message for a handler that has gone away.
fn deserted() -> (Scene, Vacant, Process) {
    let (scene, vacant) = (Scene::with(&[]), Vacant::new());
    let url = format!("http://127.0.0.1:{}", vacant.port);
    let listener = TcpListener::bind(("127.0.0.1", vacant.port)).unwrap();
    let trigger = scene.start(&format!("trigger orders --max-dequeue-count 1 --url {url}"));
    trigger.wait_for("listening to");
    drop(listener);
    scene.client.put("orders", "late");
    trigger.wait_for("waiting for the handler");
    (scene, vacant, trigger)
}

#[test]
fn messages_are_posted_once_the_handler_listens_and_only_2xx_succeeds() {
    let (scene, vacant) = (Scene::with(&[r#"{"n":1}"#, "refuse é"]), Vacant::new());
    let url = format!("http://127.0.0.1:{}/hook?key=1", vacant.port);
    let trigger =
        scene.start(&format!("trigger orders --batch-size 1 --max-dequeue-count 2 --url {url}"));
    trigger.wait_for("waiting for the handler");
    assert_eq!(scene.requests("GetMessages"), 0);

    scene.write("reply.json", "out of stock\x1b[2J");
    let _handler = handler(&scene, &vacant);
    trigger.wait_for(
        "after 2 attempts; last error: the handler answered 500 Internal Server Error: \
         out of stock\\u{1b}[2J\n",
    );
    let calls = scene.calls();
    let seen = calls.iter().map(|call| {
        let header = |name| &call["headers"][name];
        [&call["path"], &call["body"], header("content-type"), header("x-linarite-dequeue-count")]
            .map(|value| value.as_str().unwrap())
    });
    let expected = [
        ["/hook?key=1", r#"{"n":1}"#, "application/json", "1"],
        ["/hook?key=1", "refuse é", "text/plain; charset=utf-8", "1"],
        ["/hook?key=1", "refuse é", "text/plain; charset=utf-8", "2"],
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
    assert_eq!(scene.texts("orders-poison"), ["refuse é"]);
    let reason = scene.messages("orders-poison")[0]["poison"]["reason"].to_string();
    assert!(reason.contains("500 Internal") && reason.contains("out of stock"), "{reason}");
}

#[test]
fn an_unusable_url_is_refused_without_being_quoted() {
    let scene = Scene::with(&[]);
    for url in ["localhost/secret", "ftp://localhost/secret", "http://me:secret@localhost/"] {
        let ended = scene.run(&format!("trigger orders --url {url}")).exits(1).says("--url is");
        assert!(!ended.stderr.contains("secret"));
    }
}

#[test]
fn a_message_waits_for_a_handler_that_has_gone_away() {
    let (scene, vacant, trigger) = deserted();
    let _handler = handler(&scene, &vacant);
    trigger.wait_for("succeeded on attempt 1");
}

#[cfg(unix)]
#[test]
fn ctrl_c_releases_a_message_that_waits_for_its_handler() {
    let (scene, _vacant, trigger) = deserted();
    trigger.signal(compat_tests::Signal::INT);
    trigger.wait().exits(0).says("0 succeeded, 0 poisoned");
    assert_eq!(scene.texts("orders"), ["late"]);
}

#[test]
fn a_failed_handshake_ends_the_run_and_poisons_nothing() {
    let scene = Scene::with(&["kept"]);
    let url = format!("https://127.0.0.1:{}", scene.server.port());
    let ended = scene.run(&format!("trigger orders --drain --max-dequeue-count 1 --url {url}"));
    ended.exits(1).says("linarite: cannot connect to https://");
    assert_eq!(scene.texts("orders"), ["kept"]);
}

#[test]
fn a_2xx_succeeds_even_if_its_body_breaks_off() {
    let (scene, vacant) = (Scene::with(&["cut short"]), Vacant::new());
    let _handler = handler(&scene, &vacant);
    let trigger = scene.start(&format!("trigger orders --url http://127.0.0.1:{}", vacant.port));
    trigger.wait_for("succeeded on attempt 1");
}
