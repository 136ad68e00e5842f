//! Follows the requests in what a connection reads, so that each can be had as it was sent. hyper
//! offers what is taken from here, but at a price for every request.

use std::mem;

use bytes::{Buf, Bytes};
use httparse::Status;

/// hyper skips any number of blanks after a chunk's size; the rest of that line it limits to less.
const MAX_CHUNK_LINE_BYTES: usize = 20 * 1024;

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
    let mut lengths = memchr::memchr_iter(b'\n', bytes).map(|end| end + 1);
    lengths.find(|&length| {
        matches!(bytes[..length - 1], [] | [b'\r'] | [.., b'\n'] | [.., b'\n', b'\r'])
    })
}

/// Adding up bytes is what compiles to vector instructions.
fn count_lines(bytes: &[u8]) -> usize {
    let count = |part: &[u8]| part.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>();
    bytes.chunks(224).map(|part| usize::from(count(part))).sum()
}

/// Takes up to `count` bytes off that count, and returns how many.
fn skip(count: &mut u64, most: usize) -> usize {
    let skipped = most.min((*count).try_into().unwrap_or(usize::MAX));
    *count -= skipped as u64;
    skipped
}

impl Tape {
    pub(super) fn record(&mut self, bytes: &[u8]) {
        let bytes = &bytes[skip(&mut self.to_skip, bytes.len())..];
        match self.next {
            Next::Nothing => {}
            Next::Head if self.bytes.is_empty() => self.bytes = bytes.to_vec(),
            _ => {
                self.bytes.drain(..mem::take(&mut self.start));
                self.bytes.extend_from_slice(bytes);
                self.pass_body();
            }
        }
    }

    /// Passes the request whose head hyper has just read, and shows `look` that head. It has
    /// this many headers at least, and a body of this length or else in chunks.
    ///
    /// Returns the body if the request is whole and nothing follows it, as nearly always.
    pub(super) fn take_request(
        &mut self,
        headers: usize,
        body: Option<u64>,
        look: impl FnOnce(&[u8]),
    ) -> Option<Bytes> {
        let rest = self.bytes[self.start..].trim_ascii_start();
        let start = self.bytes.len() - rest.len();
        // Counting line feeds is quicker than looking at each.
        let is_head = |&length: &usize| {
            rest[..length].ends_with(b"\n\r\n") && count_lines(&rest[..length]) == headers + 2
        };
        let likely = body.and_then(|body| rest.len().checked_sub(body.try_into().ok()?));
        let length = likely.filter(is_head).or_else(|| length_of_lines(rest));
        let Some(length) = length.filter(|_| self.next == Next::Head) else {
            self.next = Next::Nothing;
            return None;
        };
        look(&rest[..length]);
        self.start = start + length;
        if Some(length) == likely {
            return Some(self.take_all());
        }
        (self.to_skip, self.next) = body.map_or((0, Next::Chunk), |length| (length, Next::Head));
        self.pass_body();
        None
    }

    /// Then the connection must end, as later requests could not be had as they were sent.
    pub(super) fn is_lost(&self) -> bool {
        self.next == Next::Nothing
    }

    /// What has not been passed yet.
    #[inline]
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
                    Ok(Status::Partial) if rest.len() <= MAX_CHUNK_LINE_BYTES => return,
                    Ok(Status::Complete((line, 0))) => (line as u64, Next::Trailers),
                    Ok(Status::Complete((line, size))) => {
                        (size.saturating_add((line + "\r\n".len()) as u64), Next::Chunk)
                    }
                    Ok(Status::Partial) | Err(_) => (rest.len() as u64, Next::Nothing),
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
                let mut seen = Vec::new();
                let whole =
                    tape.take_request(head.matches(':').count(), length, |sent| seen = sent.into());
                assert_eq!(str::from_utf8(&seen), Ok(head), "reads of {size}");
                if let Some((whole, length)) = whole.zip(length) {
                    assert_eq!(whole, body[..length.try_into().unwrap()]);
                }
                start += head.len() + body.len();
            }
        }
    }

    #[test]
    fn an_endless_or_unreadable_chunk_size_is_given_up() {
        for line in [format!("7{}", " ".repeat(100_000)), format!("{:017}\r\n", 7)] {
            let mut tape = Tape::default();
            tape.record(b"PUT /a HTTP/1.1\r\n\r\n");
            tape.take_request(0, None, |_| ());
            line.as_bytes().chunks(1000).for_each(|read| tape.record(read));
            assert!(tape.is_lost() && tape.bytes.capacity() == 0);
        }
    }

    #[test]
    fn a_long_body_is_not_kept() {
        for length in [Some(1 << 30), None] {
            let mut tape = Tape::default();
            tape.record(b"PUT /a HTTP/1.1\r\n\r\n40000000\r\n");
            assert_eq!(tape.take_request(0, length, |_| ()), None);
            (0..100).for_each(|_| tape.record(&vec![b'a'; 100_000]));
            assert_eq!(tape.bytes.capacity(), 0);
        }
    }
}
