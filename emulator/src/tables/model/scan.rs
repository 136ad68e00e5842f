//! Finds one page of a query, in steps.

use super::{Entities, Entity, Filter, Key, KeyRange};

/// A page ends after looking at this many entities, as Azure's ends after five seconds.
const MAX_EXAMINED: usize = 100_000;
/// A step looks at this many entities, and at fewer for a filter with many comparisons.
const STEP: usize = 512;
const COMPARISONS_AT_FULL_STEP: usize = 8;

pub(crate) struct Scan<'a> {
    /// The filter's own narrows it further.
    pub(crate) range: KeyRange,
    pub(crate) filter: &'a Filter,
    pub(crate) max_rows: usize,
    /// A page ends with the entity that takes it beyond this much memory.
    pub(crate) max_bytes: usize,
}

pub(crate) struct Page<'a> {
    pub(crate) rows: Vec<(&'a Key, &'a Entity)>,
    /// Where the next page starts, unless nothing more can match.
    pub(crate) next: Option<&'a Key>,
}

impl Scan<'_> {
    /// `pause` comes between steps.
    pub(crate) async fn run<F: Future>(
        self,
        entities: &Entities,
        pause: impl Fn() -> F,
    ) -> Page<'_> {
        let KeyRange { start, end } = self.range.within(self.filter.range());
        let step =
            STEP.div_ceil(self.filter.comparisons().div_ceil(COMPARISONS_AT_FULL_STEP).max(1));
        let in_range = entities
            .range(start..)
            .take_while(|(key, _)| end.as_ref().is_none_or(|end| *key < end));
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for (examined, (key, entity)) in in_range.enumerate() {
            let is_match = self.filter.matches(key, entity);
            let is_full = rows.len() == self.max_rows || bytes >= self.max_bytes;
            if is_match && is_full || examined == MAX_EXAMINED {
                return Page { rows, next: Some(key) };
            }
            if is_match {
                bytes += entity.properties.footprint(key);
                rows.push((key, entity));
            }
            if (examined + 1) % step == 0 {
                pause().await;
            }
        }
        Page { rows, next: None }
    }
}
