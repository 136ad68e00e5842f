//! Standard output: lines and tables for people, JSON for scripts.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::{Context, Result};
use clap::Args;
use itertools::Itertools;
use serde::Serialize;
use tabwriter::TabWriter;

use crate::client::console::{ReaderLeft, printable, printable_json};

#[derive(Args, Clone, Copy)]
pub(super) struct Format {
    /// Print JSON, for scripts
    #[arg(long, global = true, display_order = 99)]
    json: bool,
}

impl Format {
    pub(super) fn is_json(self) -> bool {
        self.json
    }

    /// Prints `value` for a script, or `text` for a person.
    pub(super) fn line(self, value: &impl Serialize, text: impl Display) -> Result<()> {
        if self.json { json(value) } else { line(text) }
    }

    /// Prints an array for a script, or a row for each item.
    pub(super) fn table<T: Serialize, const COLUMNS: usize>(
        self,
        items: &[T],
        titles: [&str; COLUMNS],
        row: impl Fn(&T) -> [String; COLUMNS],
    ) -> Result<()> {
        if self.json {
            return json(&items);
        }
        let mut table = TabWriter::new(Vec::new());
        for cells in [titles.map(str::to_owned)].into_iter().chain(items.iter().map(row)) {
            writeln!(table, "{}", cells.iter().map(|cell| printable(cell)).join("\t"))?;
        }
        write(&table.into_inner()?)
    }
}

pub(super) fn line(text: impl Display) -> Result<()> {
    write((printable(&text.to_string()) + "\n").as_bytes())
}

pub(super) fn json(value: &impl Serialize) -> Result<()> {
    write((printable_json(&serde_json::to_string(value)?) + "\n").as_bytes())
}

pub(super) fn write(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        written => written.context("cannot write to standard output"),
    }
}

/// Such as `1 message` or `2 messages`.
pub(super) fn messages(count: usize) -> String {
    format!("{count} message{}", if count == 1 { "" } else { "s" })
}
