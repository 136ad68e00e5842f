//! The container of both kinds of data file: a header, then checksummed frames.

use std::io::{self, Read};

/// The version of the data format, described in `docs/persistence.md`.
pub(super) const FORMAT: u32 = 2;
const MAGIC: &[u8; 8] = b"LINARITE";
pub(super) const HEADER_BYTES: usize = 16;
const FRAME_HEAD_BYTES: usize = 12;
/// Keeps a length's top byte zero. No message text holds a zero, so none can pose as a frame, and
/// binary properties are stored in base64 for the same reason.
const MAX_PAYLOAD_BYTES: usize = (1 << 24) - 1;
const READ_BYTES: usize = 256 * 1024;
/// After a power loss, sectors that never reached the disk read as zeros.
const SECTOR_BYTES: u16 = 512;

pub(super) fn header() -> Vec<u8> {
    header_of(FORMAT)
}

fn header_of(format: u32) -> Vec<u8> {
    let mut header = [MAGIC.as_slice(), &format.to_le_bytes()].concat();
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

/// Appends one frame, whose payload `write` appends.
pub(super) fn append(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; FRAME_HEAD_BYTES]);
    write(out);
    let (head, payload) = out[start..].split_at_mut(FRAME_HEAD_BYTES);
    assert!(payload.len() <= MAX_PAYLOAD_BYTES, "the limits on input keep records small");
    let length = &payload.len().to_le_bytes()[..4];
    head[..4].copy_from_slice(length);
    head[4..8].copy_from_slice(&crc32fast::hash(length).to_le_bytes());
    head[8..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

pub(super) enum Piece<P> {
    /// The header of this format or an earlier one.
    Header(u32),
    Frame(P),
    /// A header of another format; if it is not `intact`, the number may just be damage.
    Format {
        version: u32,
        intact: bool,
    },
    /// The rest of the file, which looks like a write that was cut short.
    Torn,
    /// This many unreadable bytes, with a sector among them that seems never to have been written.
    Hole(u64),
    /// This many unreadable bytes, which were once whole.
    Damage(u64),
}

pub(super) struct Reader<R> {
    source: R,
    window: Vec<u8>,
    /// Where the unread part of `window` starts.
    start: usize,
    offset: u64,
}

impl<R: Read> Reader<R> {
    pub(super) fn new(source: R) -> Self {
        Self { source, window: Vec::new(), start: 0, offset: 0 }
    }

    /// The offset in the file of the next piece.
    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    /// `keep` is given the payload of a frame.
    pub(super) fn next<P>(
        &mut self,
        keep: impl FnOnce(&[u8]) -> P,
    ) -> io::Result<Option<Piece<P>>> {
        if self.peek(1)?.is_empty() {
            return Ok(None);
        }
        if self.offset == 0 {
            return self.read_header().map(Some);
        }
        let Some(length) = self.whole_frame(0)? else { return self.skip_bad_bytes().map(Some) };
        let start = self.start;
        self.consume(length);
        Ok(Some(Piece::Frame(keep(&self.window[start + FRAME_HEAD_BYTES..start + length]))))
    }

    /// The next `count` bytes, or fewer at the end of the file.
    fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.window.len() - self.start < count {
            self.window.drain(..self.start);
            self.start = 0;
            self.window.reserve(count.max(READ_BYTES));
            (&mut self.source).take(count.max(READ_BYTES) as u64).read_to_end(&mut self.window)?;
        }
        Ok(&self.window[self.start..self.window.len().min(self.start + count)])
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
        self.offset += count as u64;
    }

    fn read_header<P>(&mut self) -> io::Result<Piece<P>> {
        let found = self.peek(HEADER_BYTES)?.to_vec();
        if found.len() == HEADER_BYTES && found.starts_with(MAGIC) {
            self.consume(HEADER_BYTES);
            let version = word(&found, 2);
            return Ok(match ((1..=FORMAT).contains(&version), found == header_of(version)) {
                (true, true) => Piece::Header(version),
                (true, false) => Piece::Damage(self.offset),
                (false, intact) => Piece::Format { version, intact },
            });
        }
        let is_cut_short = (1..=FORMAT).any(|format| header_of(format).starts_with(&found));
        let unwritten = is_cut_short || found.iter().all(|&byte| byte == 0);
        Ok(match self.skip_bad_bytes::<P>()? {
            Piece::Torn if unwritten => Piece::Torn,
            // No hole can be here, since a header is synced before any frame follows it.
            _ => Piece::Damage(self.offset),
        })
    }

    /// The length, head included, that a sound frame head `skip` bytes ahead announces.
    fn announced_length(&mut self, skip: usize) -> io::Result<Option<usize>> {
        let head = self.peek(skip + FRAME_HEAD_BYTES)?.get(skip..skip + FRAME_HEAD_BYTES);
        let sound = |head: &&[u8]| head[3] == 0 && crc32fast::hash(&head[..4]) == word(head, 1);
        Ok(head.filter(sound).map(|head| FRAME_HEAD_BYTES + word(head, 0) as usize))
    }

    fn whole_frame(&mut self, skip: usize) -> io::Result<Option<usize>> {
        let Some(length) = self.announced_length(skip)? else { return Ok(None) };
        let frame = self.peek(skip + length)?.get(skip..skip + length);
        let sound = |frame: &[u8]| crc32fast::hash(&frame[FRAME_HEAD_BYTES..]) == word(frame, 2);
        Ok(frame.is_some_and(sound).then_some(length))
    }

    /// Moves on to the next whole frame or the end of the file, and judges what it passed.
    fn skip_bad_bytes<P>(&mut self) -> io::Result<Piece<P>> {
        let (offset, announced) = (self.offset, self.announced_length(0)?);
        let mut length = 1;
        while self.peek(length + 1)?.len() > length {
            if self.whole_frame(length)?.is_some() {
                return self.skip_damage(length);
            }
            length += 1;
        }
        let tail = self.peek(length)?;
        let torn = if let Some(announced) = announced {
            let written = tail.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            let zeros_from = (offset + written as u64).next_multiple_of(SECTOR_BYTES.into());
            length < announced || zeros_from < offset + announced as u64
        } else {
            // A last frame with a damaged head still has its length or its checksum right.
            tail.get(FRAME_HEAD_BYTES..).is_none_or(|payload| {
                payload.is_empty()
                    || (word(tail, 0) as usize != payload.len()
                        && word(tail, 2) != crc32fast::hash(payload))
            })
        };
        if !torn {
            return self.skip_damage(length);
        }
        self.consume(length);
        Ok(Piece::Torn)
    }

    fn skip_damage<P>(&mut self, length: usize) -> io::Result<Piece<P>> {
        let offset = self.offset;
        let to_sector_end = |count: usize| {
            let end = (offset + count as u64).next_multiple_of(SECTOR_BYTES.into());
            usize::try_from(end - offset).expect("a sector more fits in memory")
        };
        let sectors = self.peek(to_sector_end(length))?;
        // The first may have reached the disk earlier, with only the frames before these.
        let (first, rest) = sectors.split_at(to_sector_end(1).min(sectors.len()));
        let is_zeros = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
        let is_hole = is_zeros(first) || rest.chunks(SECTOR_BYTES.into()).any(is_zeros);
        self.consume(length);
        Ok(if is_hole { Piece::Hole(length as u64) } else { Piece::Damage(length as u64) })
    }
}
