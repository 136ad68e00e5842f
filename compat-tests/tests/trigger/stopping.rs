//! Signals, and what becomes of the messages that are running.

use compat_tests::Signal;

use crate::scene::{HELD, Process, Scene, sorted, wait_for_end_of};

/// Two of three messages run, and wait.
fn busy(flags: &str) -> (Scene, Process) {
    let scene = Scene::with(&["a", "b", "c"]);
    scene.write("hold", "");
    let trigger = scene.trigger(&format!("--batch-size 2 {flags}"), HELD);
    scene.wait_for_lines("started", 2);
    (scene, trigger)
}

#[test]
fn ctrl_c_lets_running_handlers_finish_and_starts_no_more() {
    let (scene, trigger) = busy("");
    trigger.signal(Signal::INT);
    trigger.wait_for("handlers still running: 2");
    scene.remove("hold");
    trigger.wait().exits(0).says("2 succeeded");
    assert_eq!((scene.texts("orders"), scene.client.count("orders")), (vec!["c".into()], 1));
}

#[test]
fn a_second_ctrl_c_ends_the_handlers_and_releases_their_messages() {
    let (scene, trigger) = busy("--drain");
    trigger.signal(Signal::INT);
    trigger.wait_for("handlers still running: 2");
    trigger.signal(Signal::INT);
    trigger.wait().exits(130).says("0 succeeded, 0 poisoned");
    scene.lines("pids").iter().for_each(|pid| wait_for_end_of(pid));
    assert_eq!(sorted(scene.texts("orders")), ["a", "b", "c"]);
}

#[test]
fn kill_9_loses_nothing() {
    let (scene, trigger) = busy("");
    trigger.signal(Signal::KILL);
    assert_eq!(trigger.wait().code, None);
    scene.remove("hold");
    assert_eq!(scene.client.count("orders"), 3);
    let script = r#"echo "$(cat) $LINARITE_DEQUEUE_COUNT" >> done"#;
    let trigger = scene.trigger("--drain", script);
    trigger.wait_for("--drain waits for messages that are hidden");
    scene.advance("10m");
    trigger.wait().exits(0);
    assert_eq!(sorted(scene.lines("done")), ["a 2", "b 2", "c 1"]);
}
