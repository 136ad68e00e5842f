//! Signals, and what becomes of the messages that are running.

use std::process::{Command, Stdio};

use compat_tests::{Signal, binary, wait_until};

use crate::scene::{HELD, Process, Scene, run, sorted, wait_for_end_of};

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
fn sigterm_stops_it_as_ctrl_c_does() {
    let (scene, trigger) = busy("");
    trigger.signal(Signal::TERM);
    trigger.wait_for("handlers still running: 2");
    scene.remove("hold");
    trigger.wait().exits(0).says("2 succeeded");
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
fn a_handler_gets_the_whole_message_though_it_kills_the_trigger_first() {
    let longest = "x".repeat(64 << 10);
    let scene = Scene::with(&[longest.as_str(); 32]);
    let script = "[ -e killed ] || { : > killed; kill -9 $PPID; }; wc -c >> lengths";
    let mut command = scene.command("trigger orders --batch-size 32 -- sh -c");
    // The handlers hold the output open, so this waits for them all.
    assert_eq!(command.arg(script).output().unwrap().status.code(), None);
    let lengths = scene.wait_for_lines("lengths", 1);
    assert!(lengths.iter().all(|length| length.trim() == "65536"), "{lengths:?}");
}

#[test]
fn a_trigger_works_and_ends_though_nobody_reads_its_log() {
    for (connection, status) in [("", 0), ("--connection-string wrong", 1)] {
        let scene = Scene::with(&["a", "b"]);
        let (_unread, mut log) = std::os::unix::net::UnixStream::pair().unwrap();
        log.set_nonblocking(true).unwrap();
        std::io::copy(&mut std::io::repeat(b'x'), &mut log).unwrap_err();
        log.set_nonblocking(false).unwrap();
        let mut command = scene.command(&format!("trigger orders --drain {connection} -- true"));
        let mut trigger = command.stderr(std::os::fd::OwnedFd::from(log)).spawn().unwrap();
        assert_eq!(wait_until("its end", || trigger.try_wait().unwrap()).code(), Some(status));
    }
}

/// `linarite ARGUMENTS -- sh -c SCRIPT`, started by another program.
fn under(scene: &Scene, wrapper: &[&str], arguments: &str, script: &str) -> Command {
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(binary().canonicalize().unwrap());
    command.args(arguments.split(' ')).args(["--", "sh", "-c", script]);
    command.env("AZURE_STORAGE_CONNECTION_STRING", scene.server.connection_string());
    command.current_dir(scene.path("")).stdin(Stdio::null());
    command
}

#[test]
fn ignored_signals_stay_ignored_in_us_and_in_children() {
    let ignoring = ["sh", "-c", r#"trap '' HUP INT; exec "$@""#, "sh"];
    let script = "kill -s HUP $PPID $$; kill -s INT $PPID $$; echo alive";
    for arguments in ["exec", "trigger orders --drain"] {
        let scene = Scene::with(&["a"]);
        assert_eq!(
            run(&mut under(&scene, &ignoring, arguments, script)).exits(0).stdout,
            "alive\n"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn one_ctrl_c_at_a_terminal_arrives_once() {
    let counting = "trap 'echo INT >> got' INT; trap 'exit 0' TERM; : > ready; \
        while [ -e ready ]; do sleep 0.05; done";
    for way in ["typed", "typed and echoed", "sent"] {
        let scene = Scene::with(&[]);
        let terminal = ["python3", "-c", include_str!("terminal.py"), way];
        run(&mut under(&scene, &terminal, "exec", counting)).exits(0);
        assert_eq!(scene.lines("got"), ["INT"], "{way}");
    }
}
