//! Shows other people's text without letting it steer the terminal.

use std::{
    fmt::{Display, Write as _},
    io::{self, Write},
};

/// Ends a command quietly, as `| head` expects.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub(crate) struct ReaderLeft;

/// Control characters, and those that break a line or reorder what follows them.
fn steers(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The text as one line, with escapes such as `\n` for what a terminal would act on.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if steers(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The same JSON value, with escapes also for the control characters that JSON lets through.
pub(crate) fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        if steers(character) && !character.is_ascii_whitespace() {
            write!(shown, "\\u{:04x}", u32::from(character)).expect("a string takes any text");
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Prints one line to standard error, in one write so that handlers' output does not split it.
pub(crate) fn note(line: impl Display) {
    // A closed pipe must not stop the work that is being reported.
    io::stderr().write_all((printable(&line.to_string()) + "\n").as_bytes()).ok();
}
