//! The `Date` header. hyper's own stands still for as long as the clock has been set back.

use std::cell::Cell;

use hyper::header::HeaderValue;

use crate::{
    azure::{Timestamp, text_header},
    world::clock,
};

/// Now, if that is before a time that hyper may have seen on this thread. So it is also to be
/// called where hyper runs without answering.
pub(super) fn if_set_back() -> Option<HeaderValue> {
    thread_local! {
        static LATEST: Cell<Timestamp> = const { Cell::new(Timestamp::EARLIEST) };
    }
    let now = clock::now();
    let latest = LATEST.replace(LATEST.get().max(now));
    (now < latest).then(|| text_header(now.http().to_string()))
}
