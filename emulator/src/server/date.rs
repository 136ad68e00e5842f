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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_header_is_ours_only_once_the_clock_has_gone_back() {
        let start = clock::now();
        assert_eq!(if_set_back(start + Duration::from_hours(1)), None);
        let header = if_set_back(start).unwrap();
        let shown = Timestamp::parse_http(header.to_str().unwrap()).unwrap();
        assert!((start.seconds()..=clock::now().seconds()).contains(&shown.seconds()));
    }
}
