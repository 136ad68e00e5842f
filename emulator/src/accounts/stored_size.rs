//! How much of the disk live data needs.

use std::{iter::Sum, ops::Add};

/// Upper estimates.
#[derive(Clone, Copy, Default)]
pub(crate) struct StoredSize {
    /// In a snapshot.
    pub(crate) bytes: u64,
    /// In the journal, to take and delete all of it piece by piece.
    pub(crate) bytes_to_drain: u64,
}

impl Add for StoredSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            bytes_to_drain: self.bytes_to_drain + other.bytes_to_drain,
        }
    }
}

impl Sum for StoredSize {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
