//! Keeps the case of metadata names, which travel as header names.

use std::io::Write;

use bytes::Bytes;
use http_body_util::Empty;
use hyper::{
    HeaderMap, Method, Request,
    client::conn::http1::Builder,
    http::{Extensions, request::Parts},
};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

use super::{Code, Error, Metadata};

const PREFIX: &str = "x-ms-meta-";
const PIPE_BYTES: usize = 4096;

/// A request's metadata names, as the client spelled them.
#[derive(Clone)]
struct Spellings(Vec<String>);

/// Notes the spellings in `sent`, which are the bytes of the request's head.
#[inline]
pub(crate) fn keep<B>(request: &mut Request<B>, sent: &[u8]) {
    // No other verb sets metadata.
    if request.method() == Method::PUT
        && request.headers().keys().any(|name| name.as_str().starts_with(PREFIX))
    {
        request.extensions_mut().insert(spellings(sent));
    }
}

fn spellings(sent: &[u8]) -> Spellings {
    let name = |line: &[u8]| {
        let (prefix, rest) = line.split_at_checked(PREFIX.len())?;
        let name = rest.split(|&byte| byte == b':').next()?;
        prefix.eq_ignore_ascii_case(PREFIX.as_bytes()).then(|| String::from_utf8_lossy(name).into())
    };
    Spellings(sent.split(|&byte| byte == b'\n').filter_map(name).collect())
}

/// The request's metadata, with the names as the client spelled them.
pub(crate) fn read_metadata(head: &Parts) -> Result<Metadata, Error> {
    let spellings = head.extensions.get().map_or(&[][..], |Spellings(names)| names);
    let pairs = head.headers.iter().filter_map(|(name, value)| {
        let name = name.as_str().strip_prefix(PREFIX)?;
        let spelled = spellings.iter().find(|spelled| spelled.eq_ignore_ascii_case(name));
        let value = String::from_utf8_lossy(value.as_bytes());
        Some((spelled.map_or(name, String::as_str).into(), value.into()))
    });
    Ok(Metadata::new(pairs.collect())?)
}

/// The response headers for `metadata`, and the extension that makes hyper keep their case.
pub(crate) async fn write_metadata(metadata: &Metadata) -> Result<(HeaderMap, Extensions), Error> {
    let why = "the imported metadata fits in no header; set it anew";
    to_headers(metadata).await.ok_or_else(|| Error::explained(Code::InvalidMetadata, why))
}

/// `None` if a pair imported from Azurite makes no header.
///
/// The extension's type is private. Having an in-memory hyper client read a response is the way to
/// make one with public calls only.
async fn to_headers(metadata: &Metadata) -> Option<(HeaderMap, Extensions)> {
    if metadata.pairs().is_empty() {
        return Some(Default::default());
    }
    let mut head = b"HTTP/1.1 204 No Content\r\n".to_vec();
    for (name, value) in metadata.pairs() {
        write!(head, "{PREFIX}{name}: {value}\r\n").ok()?;
    }
    head.extend(b"\r\n");
    let (near, mut far) = duplex(PIPE_BYTES);
    let mut builder = Builder::new();
    builder.preserve_header_case(true).max_headers(metadata.pairs().len() + 1);
    let (mut sender, connection) = builder.handshake(TokioIo::new(near)).await.ok()?;
    // hyper refuses an answer that comes before its request.
    let answer = async move {
        far.read_u8().await?;
        far.write_all(&head).await
    };
    let request = sender.send_request(Request::new(Empty::<Bytes>::new()));
    let (parsed, ..) = tokio::join!(request, answer, connection);
    let (parsed, _) = parsed.ok()?.into_parts();
    Some((parsed.headers, parsed.extensions))
}
