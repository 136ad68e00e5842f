//! Request and response bodies, for both the Azure endpoint and the control API.

use std::{future::poll_fn, io, pin::Pin, task::Poll};

use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt};
use http_body_util::{BodyExt, Either, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::Frame;

/// Room for the largest message with every character escaped.
pub(crate) const MAX_BODY_BYTES: usize = 512 * 1024;

pub(crate) type Body = Either<Full<Bytes>, UnsyncBoxBody<Bytes, io::Error>>;

/// A body that is still arriving.
pub(crate) trait RequestBody: hyper::body::Body<Data = Bytes> + Unpin {}

impl<B: hyper::body::Body<Data = Bytes> + Unpin> RequestBody for B {}

pub(crate) fn whole(bytes: impl Into<Bytes>) -> Body {
    Either::Left(Full::new(bytes.into()))
}

/// An error ends the connection, so that the client cannot take the body for whole.
pub(crate) fn streamed(
    chunks: impl Stream<Item = io::Result<impl Into<Bytes>>> + Send + 'static,
) -> Body {
    Either::Right(
        StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk?.into())))).boxed_unsync(),
    )
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadBody {
    #[error("the request body is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the request body is cut short or its chunks are malformed")]
    Broken,
}

/// Reads a whole body, but gives up on a long one without reading the excess.
pub(crate) async fn read(mut body: impl RequestBody, limit: usize) -> Result<Bytes, BadBody> {
    let first = next_piece(&mut body, limit, 0).await?.unwrap_or_default();
    // Nearly every body comes in one piece, which needs no copy.
    if body.is_end_stream() {
        return Ok(first);
    }
    let mut collected = BytesMut::from(first);
    while let Some(piece) = next_piece(&mut body, limit, collected.len()).await? {
        collected.extend_from_slice(&piece);
    }
    Ok(collected.freeze())
}

/// The piece after the first `read` bytes.
fn next_piece(
    body: &mut impl RequestBody,
    limit: usize,
    read: usize,
) -> impl Future<Output = Result<Option<Bytes>, BadBody>> {
    poll_fn(move |context| {
        if body.size_hint().lower() > (limit - read) as u64 {
            return Poll::Ready(Err(BadBody::TooLarge(limit)));
        }
        Pin::new(&mut *body).poll_frame(context).map(|frame| {
            let frame = frame.transpose().or(Err(BadBody::Broken))?;
            match frame.map(|frame| frame.into_data().unwrap_or_default()) {
                Some(piece) if read + piece.len() > limit => Err(BadBody::TooLarge(limit)),
                piece => Ok(piece),
            }
        })
    })
}
