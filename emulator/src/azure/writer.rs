//! Writes XML the way Azure does.

use std::{fmt::Display, io::Write};

use super::forbidden_char;

/// Writes a byte order mark, no white space between tags, and empty elements as `<X />`.
pub(crate) struct Writer(Vec<u8>);

impl Writer {
    #[inline]
    pub(crate) fn new(capacity: usize) -> Self {
        let mut writer = Self(Vec::with_capacity(capacity));
        writer.raw("\u{FEFF}<?xml version=\"1.0\" encoding=\"utf-8\"?>");
        writer
    }

    /// Without the byte order mark, as Table's errors are.
    pub(crate) fn finish_bare(mut self) -> Vec<u8> {
        self.0.split_off('\u{FEFF}'.len_utf8())
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.0
    }

    #[inline]
    pub(crate) fn raw(&mut self, markup: impl AsRef<[u8]>) {
        self.0.extend_from_slice(markup.as_ref());
    }

    #[inline]
    pub(crate) fn parent(&mut self, name: &str, content: impl FnOnce(&mut Self)) {
        self.0.push(b'<');
        self.raw(name);
        self.0.push(b'>');
        let start = self.0.len();
        content(self);
        if self.0.len() == start {
            self.0.pop();
            self.raw(" />");
        } else {
            self.raw("</");
            self.raw(name);
            self.0.push(b'>');
        }
    }

    /// An element with text that XML is known to allow.
    pub(crate) fn text(&mut self, name: &str, text: &str) {
        self.parent(name, |xml| {
            let (bytes, mut done) = (text.as_bytes(), 0);
            for at in memchr::memchr3_iter(b'&', b'<', b'>', bytes) {
                xml.raw(&bytes[done..at]);
                xml.raw(match bytes[at] {
                    b'&' => "&amp;",
                    b'<' => "&lt;",
                    _ => "&gt;",
                });
                done = at + 1;
            }
            xml.raw(&bytes[done..]);
        });
    }

    /// An element that quotes a request, which may hold characters that XML forbids.
    pub(crate) fn foreign_text(&mut self, name: &str, text: &str) {
        let forbidden = |c: char| forbidden_char(c.encode_utf8(&mut [0; 4])).is_some();
        self.text(name, &text.replace(forbidden, "\u{FFFD}"));
    }

    /// An element with a number, time or flag, which needs no escaping.
    pub(crate) fn value(&mut self, name: &str, value: impl Display) {
        self.parent(name, |xml| write!(xml.0, "{value}").expect("writing to memory cannot fail"));
    }
}
