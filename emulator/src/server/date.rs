//! The `Date` header. hyper's own stands still for as long as the clock has been set back.

use std::cell::Cell;

use hyper::header::HeaderValue;

use crate::{
    azure::{Timestamp, text_header},
    world::clock,
};

thread_local! {
    /// The latest time that hyper may have seen on this thread.
    static LATEST: Cell<Timestamp> = const { Cell::new(Timestamp::EARLIEST) };
}

/// For where hyper runs without answering.
pub(super) fn note() {
    LATEST.set(LATEST.get().max(clock::now()));
}

/// The header for a request that `arrived` then, unless hyper's own is right.
pub(super) fn if_set_back(arrived: Timestamp) -> Option<HeaderValue> {
    let now = if arrived < LATEST.get() { clock::now() } else { arrived };
    let latest = LATEST.replace(LATEST.get().max(now));
    (now < latest).then(|| text_header(now.http().to_string()))
}
