//! What tests run as a handler or a command, since no shell is on every platform.
//!
//! The first argument is a script of steps with `;` between them. In a step, `{input}` stands for
//! all of standard input, `{line}` for its next line, `{pid}` for the process id, `{arguments}` for
//! the other arguments in brackets, and any other `{NAME}` for that variable.

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
    process::{self, Command},
    sync::LazyLock,
    thread,
    time::Duration,
};

static INPUT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).expect("the input can be read");
    bytes
});

fn main() -> io::Result<()> {
    let script = env::args().nth(1).expect("a script");
    for step in script.split(';').map(str::trim).filter(|step| !step.is_empty()) {
        let (verb, rest) = step.split_once(' ').unwrap_or((step, ""));
        act(verb, &expanded(rest))?;
    }
    Ok(())
}

fn act(verb: &str, text: &str) -> io::Result<()> {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    let append =
        |bytes: &[u8]| File::options().append(true).create(true).open(first)?.write_all(bytes);
    let exit = || process::exit(first.parse().expect("an exit code"));
    match verb {
        "print" => println!("{text}"),
        "warn" => eprintln!("{text}"),
        "count-aloud" => (1..=first.parse().expect("a count")).for_each(|n: u32| eprintln!("{n}")),
        "show" => io::stdout().write_all(&fs::read(text)?)?,
        "note" => append(format!("{rest}\n").as_bytes())?,
        "save" => append(&INPUT)?,
        "pause" => thread::sleep(Duration::from_millis(first.parse().expect("milliseconds"))),
        "hold" => {
            while Path::new(text).exists() {
                thread::sleep(Duration::from_millis(50));
            }
        }
        "fail" => process::exit(1),
        "exit" => exit(),
        "exit-on" if *INPUT == rest.as_bytes() => exit(),
        "exit-on" => {}
        // A child of its own runs the steps, with commas between them.
        "delegate" => {
            let steps = text.replace(',', ";").replace('<', "{").replace('>', "}");
            Command::new(env::current_exe()?).arg(steps).status()?;
        }
        "linarite" => {
            let binary = env::var_os("TESTED_BINARY").expect("the test names the binary");
            assert!(Command::new(binary).args(text.split(' ')).status()?.success());
        }
        _ => panic!("there is no step {verb}"),
    }
    Ok(())
}

fn expanded(text: &str) -> String {
    let value = |name| match name {
        "input" => String::from_utf8_lossy(&INPUT).into(),
        "line" => io::stdin().lines().next().and_then(Result::ok).unwrap_or_default(),
        "pid" => process::id().to_string(),
        "arguments" => {
            env::args().skip(2).map(|word| format!("[{word}]")).collect::<Vec<_>>().concat()
        }
        _ => env::var(name).unwrap_or_default(),
    };
    let pieces = text.split(['{', '}']).enumerate();
    pieces.map(|(index, piece)| if index % 2 == 0 { piece.into() } else { value(piece) }).collect()
}
