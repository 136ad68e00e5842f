//! `trigger --url`.

use std::process::Command;

use crate::scene::{Process, SCRIPTED_HANDLER, Scene, Vacant};

#[test]
fn messages_are_posted_once_the_handler_listens_and_only_2xx_succeeds() {
    let (scene, vacant) = (Scene::with(&[r#"{"n":1}"#, "refuse é"]), Vacant::new());
    let url = format!("http://127.0.0.1:{}/hook?key=1", vacant.port);
    let trigger =
        scene.start(&format!("trigger orders --batch-size 1 --max-dequeue-count 2 --url {url}"));
    trigger.wait_for("waiting for the handler");
    assert_eq!(scene.requests("GetMessages"), 0);

    scene.write("reply.json", "out of stock\x1b[2J");
    let _handler = Process::start(
        Command::new("python3")
            .args(["-c", SCRIPTED_HANDLER])
            .current_dir(scene.path(""))
            .env("FUNCTIONS_CUSTOMHANDLER_PORT", vacant.port.to_string()),
    );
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
}

#[test]
fn an_unusable_url_is_refused_without_being_quoted() {
    let scene = Scene::with(&[]);
    for url in ["localhost/secret", "ftp://localhost/secret", "http://me:secret@localhost/"] {
        let ended = scene.run(&format!("trigger orders --url {url}")).exits(1).says("--url is");
        assert!(!ended.stderr.contains("secret"));
    }
}
