//! What a handler gets, when, and how many run at once.

use std::fs;

use compat_tests::wait_until;

use crate::scene::{HELD, Scene, numbered, sorted};

fn holding(count: usize) -> Scene {
    let scene = Scene::with(&[]);
    for text in numbered(count) {
        scene.client.put("orders", &text);
    }
    scene
}

#[test]
fn the_text_comes_on_stdin_and_the_facts_in_the_environment() {
    let scene = Scene::with(&[]);
    let text = " $(touch ran) <&> 'é'\r\nsecond line ";
    let message = scene.client.put("orders", text);
    let script = "save body; print 0{arguments} {LINARITE_QUEUE} {LINARITE_MESSAGE_ID} \
        {LINARITE_DEQUEUE_COUNT}/{LINARITE_MAX_DEQUEUE_COUNT}";
    let ended = scene.trigger("--drain", script).wait().exits(0).says("1 succeeded, 0 poisoned");
    assert_eq!(ended.stdout, format!("0 orders {} 1/5\n", message.id));
    assert_eq!(fs::read_to_string(scene.path("body")).unwrap(), text);
    assert!(!scene.path("ran").exists());
    assert_eq!(scene.client.count("orders"), 0);
}

#[test]
fn a_handler_need_not_read_the_largest_message() {
    let scene = Scene::with(&[&"x".repeat(65_536)]);
    scene.trigger("--drain", "exit 0").wait().exits(0).says("1 succeeded");
}

#[test]
fn a_batch_size_of_one_keeps_the_order_with_no_overlap() {
    let scene = holding(20);
    let script = "note log +{input}; pause 10; note log -{input}";
    scene.trigger("--drain --batch-size 1", script).wait().exits(0);
    let expected = numbered(20).into_iter().flat_map(|n| [format!("+{n}"), format!("-{n}")]);
    assert_eq!(scene.lines("log"), expected.collect::<Vec<_>>());
}

#[test]
fn no_more_run_than_a_batch_plus_the_threshold() {
    let scene = holding(20);
    for text in numbered(20) {
        scene.write(&format!("hold-{text}"), "");
    }
    let script = "note log +; hold hold-{input}; note log -";
    let trigger = scene.trigger("--drain --batch-size 4", script);
    scene.wait_for_lines("log", 4);

    // Three still run, which is above the threshold of two.
    scene.remove("hold-000");
    wait_until("the first to be deleted", || (scene.client.count("orders") == 19).then_some(()));
    assert_eq!(scene.requests("GetMessages"), 1);

    scene.remove("hold-001");
    assert_eq!(scene.wait_for_lines("log", 10).concat(), "++++--++++");
    assert_eq!(scene.requests("GetMessages"), 2);

    numbered(20)[2..].iter().for_each(|text| scene.remove(&format!("hold-{text}")));
    trigger.wait().exits(0).says("20 succeeded");
    let running = scene.lines("log").into_iter().scan(0, |running, mark| {
        *running += if mark == "+" { 1 } else { -1 };
        Some(*running)
    });
    assert_eq!(running.max(), Some(6));
}

#[test]
fn a_delayed_message_does_not_run_early_and_draining_waits_for_it() {
    let scene = Scene::with(&[]);
    scene.run("send orders later --delay 1h").exits(0);
    let trigger = scene.trigger("--drain", HELD);
    scene.advance("50m");
    scene.wait_for_requests("GetMessages", 3);
    assert_eq!(scene.messages("orders")[0]["dequeueCount"], 0);
    scene.advance("10m");
    trigger.wait().exits(0);
    assert_eq!(scene.lines("started"), ["later"]);
}

#[test]
fn a_handler_that_outlives_its_first_lease_runs_once() {
    let scene = Scene::with(&["slow"]);
    scene.write("hold", "");
    let trigger = scene.trigger("--drain --batch-size 1 --lease 1s", HELD);
    scene.wait_for_lines("started", 1);
    let first_end = scene.messages("orders")[0]["nextVisibleTime"].as_str().unwrap().to_owned();
    wait_until("the message to be leased after its first lease", || {
        let late = *scene.get("clock")["now"].as_str().unwrap() > *first_end;
        (late && scene.messages("orders")[0]["state"] == "leased").then_some(())
    });
    scene.remove("hold");
    trigger.wait().exits(0).says("succeeded on attempt 1");
    assert_eq!(scene.lines("started"), ["slow"]);
    assert_eq!(scene.client.count("orders"), 0);
}

#[test]
fn two_triggers_share_a_thousand_messages_with_none_lost_or_run_twice() {
    let scene = holding(1000);
    scene.write("hold", "");
    let triggers = ["one", "two"].map(|name| {
        scene.trigger("--drain", &format!("note {name} {{input}}; note both; hold hold"))
    });
    // Neither can finish the queue before the other has begun.
    scene.wait_for_lines("one", 1);
    scene.wait_for_lines("two", 1);
    scene.remove("hold");
    for done in (50..=1000).step_by(50) {
        scene.wait_for_lines("both", done);
    }
    for trigger in triggers {
        trigger.wait().exits(0);
    }
    assert_eq!(sorted([scene.lines("one"), scene.lines("two")].concat()), numbered(1000));
    assert_eq!(scene.client.count("orders"), 0);
}

#[test]
fn a_missing_queue_is_awaited_and_not_created() {
    let scene = Scene::with(&[]);
    scene.client.request("DELETE", "/orders").send().expect(204);
    let trigger = scene.trigger("", HELD);
    trigger.wait_for("does not exist yet");
    scene.client.create_queue("orders");
    scene.client.put("orders", "first");
    trigger.wait_for("succeeded");
    trigger.stop();
}

#[test]
fn base64_is_decoded_and_other_text_is_poisoned_unrun() {
    let scene = Scene::with(&["AP8K", "not base64!"]);
    let ended = scene.trigger("--drain --encoding base64", "save body").wait();
    ended.exits(1).says("without running: the encoding is base64, and its text is not");
    assert_eq!(fs::read(scene.path("body")).unwrap(), [0, 255, 10]);
    assert_eq!(scene.texts("orders-poison"), ["not base64!"]);
}

#[test]
fn flags_out_of_range_are_refused() {
    let scene = Scene::with(&["untouched"]);
    for flag in ["--batch-size 33", "--max-dequeue-count 0", "--lease 8d", "--retry-delay 5"] {
        scene.trigger(flag, "exit 0").wait().exits(2).says(flag.split(' ').next().unwrap());
    }
    scene.run("trigger orders").exits(2).says("--url");
    assert_eq!(scene.requests("GetMessages"), 0);
}
