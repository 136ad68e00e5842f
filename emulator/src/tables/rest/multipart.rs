//! The multipart body of a transaction. Working clients are careless with line ends, blank lines
//! and the last boundary, so this is too.

use std::iter;

use memchr::memmem;

use super::wishes::Wishes;
use crate::azure::{Code, Error};

/// A part of the outer body.
pub(super) enum Section<'a> {
    ChangeSet(Parts<'a>),
    Request(Inner<'a>),
}

/// A request within a transaction.
pub(super) struct Inner<'a> {
    pub(super) verb: &'a str,
    pub(super) path: &'a str,
    pub(super) query: &'a str,
    pub(super) wishes: Wishes<'a>,
    pub(super) body: &'a str,
}

/// The parts between boundaries, without those that hold nothing.
pub(super) struct Parts<'a> {
    boundary: &'a str,
    /// From just behind a boundary.
    rest: &'a str,
}

fn malformed(problem: &str) -> Error {
    Error::explained(Code::InvalidInput, format!("the transaction is malformed: {problem}"))
}

fn boundary(content_type: &str) -> Option<&str> {
    let mut fields = content_type.split(';').map(str::trim);
    fields.next().filter(|kind| kind.eq_ignore_ascii_case("multipart/mixed"))?;
    let (_, value) = fields
        .filter_map(|field| field.split_once('='))
        .find(|(name, _)| name.eq_ignore_ascii_case("boundary"))?;
    Some(value.trim_matches('"')).filter(|value| (1..=200).contains(&value.len()))
}

/// Takes the lines up to a blank one, or up to the end.
fn take_headers<'a>(rest: &mut &'a str) -> Wishes<'a> {
    let lines = iter::from_fn(|| Some(take_line(rest)).filter(|line| !line.is_empty()));
    let mut wishes = Wishes::default();
    lines
        .filter_map(|line| line.split_once(':'))
        .for_each(|(name, value)| wishes.add(name, value.trim_ascii()));
    wishes
}

fn take_line<'a>(rest: &mut &'a str) -> &'a str {
    let line;
    (line, *rest) = rest.split_once('\n').unwrap_or((rest, ""));
    line.trim_ascii()
}

impl<'a> Parts<'a> {
    pub(super) fn of_body(content_type: &'a str, body: &'a [u8]) -> Result<Self, Error> {
        let boundary = boundary(content_type)
            .ok_or_else(|| malformed("its Content-Type is not multipart/mixed with a boundary"))?;
        let text = simdutf8::basic::from_utf8(body).map_err(|_| malformed("it is not UTF-8"))?;
        Self::new(boundary, text.trim_start_matches('\u{FEFF}'))
    }

    fn new(boundary: &'a str, rest: &'a str) -> Result<Self, Error> {
        let mut parts = Self { boundary, rest };
        parts.take_until_boundary().map(|_| parts)
    }

    fn take_until_boundary(&mut self) -> Result<&'a str, Error> {
        let Self { boundary, rest } = *self;
        let split = |at: usize| {
            let (before, after) = (rest[..at].strip_suffix("--")?, &rest[at + boundary.len()..]);
            let ends_line = after.starts_with("--")
                || after.bytes().next().is_none_or(|byte| byte.is_ascii_whitespace());
            ((before.is_empty() || before.ends_with('\n')) && ends_line).then_some((before, after))
        };
        let found = memmem::find_iter(rest.as_bytes(), boundary).find_map(split);
        let before;
        (before, self.rest) = found.unwrap_or(("", ""));
        found
            .map(|_| before)
            .ok_or_else(|| malformed(&format!("a line with the boundary {boundary} is missing")))
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Result<Section<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.starts_with("--") && !self.rest.trim_ascii().is_empty() {
            if let Some(section) = self.take_until_boundary().and_then(section).transpose() {
                return Some(section);
            }
        }
        None
    }
}

fn section(part: &str) -> Result<Option<Section<'_>>, Error> {
    let mut rest = part.trim_ascii_start();
    let whole = rest;
    let content_type = take_headers(&mut rest).content_type;
    // Or the part would seem empty, and the others would be done without it.
    if whole[..whole.len() - rest.len()].contains(" HTTP/1.") {
        return Err(malformed("a part lacks its own headers and a blank line before its request"));
    }
    rest = rest.trim_ascii();
    if rest.is_empty() {
        return Ok(None);
    }
    if let Some(boundary) = boundary(content_type) {
        return Parts::new(boundary, rest).map(|parts| Some(Section::ChangeSet(parts)));
    }
    let line = take_line(&mut rest);
    let words =
        line.split_once(' ').and_then(|(verb, rest)| Some((verb, rest.rsplit_once(" HTTP/1.")?.0)));
    let (verb, url) =
        words.ok_or_else(|| malformed("a part does not begin with VERB URL HTTP/1.1"))?;
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let path = path
        .split_once("://")
        .map_or(path, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
    let wishes = take_headers(&mut rest);
    Ok(Some(Section::Request(Inner { verb, path, query, wishes, body: rest })))
}
