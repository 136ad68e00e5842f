//! Follows the requests in what a connection reads, so that each can be had as it was sent. hyper
//! offers what is taken from here, but at a price for every request.

use std::{mem, sync::LazyLock};

use bytes::{Buf, Bytes};
use httparse::Status;
use memchr::memmem::Finder;

/// What comes once the bytes to skip have gone by.
#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Head,
    Chunk,
    Trailers,
    /// It has lost its place, in chunks that make no sense.
    Nothing,
}

#[derive(Default)]
pub(super) struct Tape {
    /// What has been read, from `start` on, and has not been passed yet.
    bytes: Vec<u8>,
    start: usize,
    to_skip: u64,
    next: Next,
}

/// The length of some lines and the blank one that ends them.
fn length_of_lines(bytes: &[u8]) -> Option<usize> {
    static ENDS: LazyLock<[Finder<'_>; 2]> =
        LazyLock::new(|| [Finder::new("\n\r\n"), Finder::new("\n\n")]);
    let [usual, bare] = &*ENDS;
    let length = usual.find(bytes).map(|start| start + 3);
    bare.find(&bytes[..length.unwrap_or(bytes.len())]).map(|start| start + 2).or(length)
}

/// Takes up to `count` bytes off that count, and returns how many.
fn skip(count: &mut u64, most: usize) -> usize {
    let skipped = most.min((*count).try_into().unwrap_or(usize::MAX));
    *count -= skipped as u64;
    skipped
}

impl Tape {
    pub(super) fn record(&mut self, bytes: &[u8]) {
        if self.next != Next::Nothing {
            self.bytes.drain(..mem::take(&mut self.start));
            self.bytes.extend_from_slice(&bytes[skip(&mut self.to_skip, bytes.len())..]);
            if self.next != Next::Head {
                self.pass_body();
            }
        }
    }

    /// Passes the head that hyper has just read.
    pub(super) fn take_head(&mut self) -> &[u8] {
        let rest = self.bytes[self.start..].trim_ascii_start();
        let Some(length) = length_of_lines(rest).filter(|_| self.next == Next::Head) else {
            self.next = Next::Nothing;
            return &[];
        };
        self.start = self.bytes.len() - rest.len() + length;
        &rest[..length]
    }

    /// Passes the body behind that head, which has this length or else is in chunks. Returns it
    /// if it is all that there is, as nearly always.
    pub(super) fn take_body(&mut self, length: Option<u64>) -> Option<Bytes> {
        if self.next == Next::Nothing {
            return None;
        }
        if length == Some((self.bytes.len() - self.start) as u64) {
            return Some(self.take_all());
        }
        (self.to_skip, self.next) = length.map_or((0, Next::Chunk), |length| (length, Next::Head));
        self.pass_body();
        None
    }

    /// What has not been passed yet.
    pub(super) fn take_all(&mut self) -> Bytes {
        let mut bytes = Bytes::from(mem::take(&mut self.bytes));
        bytes.advance(mem::take(&mut self.start));
        bytes
    }

    fn pass_body(&mut self) {
        loop {
            self.start += skip(&mut self.to_skip, self.bytes.len() - self.start);
            let rest = &self.bytes[self.start..];
            if rest.is_empty() {
                (self.bytes, self.start) = (Vec::new(), 0);
                return;
            }
            let (length, next) = match self.next {
                Next::Head | Next::Nothing => return,
                Next::Chunk => match httparse::parse_chunk_size(rest) {
                    Ok(Status::Partial) => return,
                    // Its line feed stays, for the blank line to follow.
                    Ok(Status::Complete((line, 0))) => (line as u64 - 1, Next::Trailers),
                    Ok(Status::Complete((line, size))) => {
                        (size.saturating_add((line + "\r\n".len()) as u64), Next::Chunk)
                    }
                    Err(_) => (0, Next::Nothing),
                },
                Next::Trailers => match length_of_lines(rest) {
                    Some(length) => (length as u64, Next::Head),
                    None => return,
                },
            };
            (self.to_skip, self.next) = (length, next);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each head, its body's length if that is stated, and its body.
    const REQUESTS: [(&str, Option<u64>, &str); 6] = [
        ("PUT /a HTTP/1.1\r\nx-ms-meta-A: 1\r\n\r\n", Some(0), "\r\n"),
        ("PUT /b HTTP/1.1\r\nL: 25\r\n\r\n", Some(25), "PUT /c HTTP/1.1\r\nX: y\r\n\r\n"),
        (
            "PUT /c HTTP/1.1\nx: Y\n\n",
            None,
            "4;a=b\r\n\r\n\r\n\r\nA\r\n0\r\n\r\nGET /\r\n0\r\n\r\n",
        ),
        ("GET / HTTP/1.1\r\n\r\n", Some(0), ""),
        ("PUT /d HTTP/1.1\r\n\r\n", None, "1\r\na\r\n0\r\nTrailer: 1\r\n\r\n"),
        ("PUT /e HTTP/1.1\r\nX-Ms-Meta-b: 2\r\n\r\n", Some(0), ""),
    ];

    #[test]
    fn each_head_is_found_however_the_bytes_arrive() {
        let all: String = REQUESTS.iter().flat_map(|&(head, _, body)| [head, body]).collect();
        for size in 1..=all.len() {
            let (mut tape, mut reads) = (Tape::default(), all.as_bytes().chunks(size));
            let (mut read, mut start) = (0, 0);
            for (head, length, body) in REQUESTS {
                while read < start + head.len() {
                    tape.record(reads.next().unwrap());
                    read += size;
                }
                assert_eq!(str::from_utf8(tape.take_head()), Ok(head), "reads of {size}");
                if let Some((whole, length)) = tape.take_body(length).zip(length) {
                    assert_eq!(whole, body[..length.try_into().unwrap()]);
                }
                start += head.len() + body.len();
            }
        }
    }

    #[test]
    fn a_long_body_is_not_kept() {
        for length in [Some(1 << 30), None] {
            let mut tape = Tape::default();
            tape.record(b"PUT /a HTTP/1.1\r\n\r\n40000000\r\n");
            tape.take_head();
            assert_eq!(tape.take_body(length), None);
            (0..100).for_each(|_| tape.record(&vec![b'a'; 100_000]));
            assert_eq!(tape.bytes.capacity(), 0);
        }
    }
}
