//! Text as people write it: JSON documents, durations and lines for a shell.

pub(crate) mod json;
mod shell;
mod span;

pub(crate) use self::{shell::Shell, span::Span};
