//! Batch files, scripts and job objects.

use compat_tests::actor;

use crate::scene::{Scene, run, wait_for_end_of};

/// As npm makes for each command that it installs.
fn write_shim(scene: &Scene, name: &str) {
    scene.write(name, format!("@\"{}\" %*\r\n", actor().display()));
}

#[test]
fn a_batch_file_is_found_as_cmd_finds_it_and_its_arguments_stay_text() {
    // Wine's cmd does not know the escape that keeps the real one from expanding a variable.
    let last = if std::env::var_os("WINEPREFIX").is_some() { "1|2" } else { "1|2 %OS%" };
    for start in ["exec", "trigger orders --drain"] {
        for name in ["here", "here.cmd", r".\here", "tool"] {
            let scene = Scene::with(&["one"]);
            write_shim(&scene, "here.cmd");
            write_shim(&scene, "bin/tool.cmd");
            // npm puts one for Git Bash beside it.
            scene.write("bin/tool", "#!/bin/sh\n");
            let mut command = scene.command(&format!("{start} -- {name}"));
            command.args(["print {arguments}", "a b", "x & echo > ran", last]);
            let ended = run(command.env("PATH", scene.path("bin"))).exits(0);
            assert_eq!(ended.stdout, format!("[a b][x & echo > ran][{last}]\n"), "{start} {name}");
            assert!(!scene.path("ran").exists());
        }
    }
}

#[test]
fn a_script_that_needs_an_interpreter_uses_up_no_attempt() {
    let scene = Scene::with(&["untouched"]);
    for name in ["h.py", r".\h.ps1", "h"] {
        scene.write(name, "print()");
        scene.run(&format!("trigger orders -- {name}")).exits(1).says("name the interpreter");
    }
    scene.run("exec h.py").exits(126).says("name the interpreter");
    write_shim(&scene, "shim.cmd");
    run(scene.command("trigger orders -- shim").arg("a\nb")).exits(1).says("line break");
    assert_eq!(scene.requests("GetMessages"), 0);
}

#[test]
fn a_handler_and_its_children_end_with_a_trigger_that_is_killed() {
    let scene = Scene::with(&["one"]);
    scene.write("hold", "");
    let trigger = scene.trigger("", "note pids {pid}; delegate note pids <pid>, hold hold");
    let pids = scene.wait_for_lines("pids", 2);
    trigger.kill();
    for pid in &pids {
        wait_for_end_of(pid);
    }
}
