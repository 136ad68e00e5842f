//! The two checksums that Azure takes of content.

use base64::prelude::*;
use crc_fast::CrcAlgorithm;
use md5::{Digest, Md5};

/// In base64, as in headers.
#[derive(Clone, Debug)]
pub(crate) struct Hashes {
    pub(crate) md5: String,
    pub(crate) crc64: String,
}

impl Hashes {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut hasher = Hasher::default();
        hasher.update(bytes);
        hasher.finish()
    }
}

pub(crate) struct Hasher {
    md5: Md5,
    crc64: crc_fast::Digest,
}

impl Default for Hasher {
    fn default() -> Self {
        Self { md5: Md5::new(), crc64: crc_fast::Digest::new(CrcAlgorithm::Crc64Nvme) }
    }
}

impl Hasher {
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.md5.update(bytes);
        self.crc64.update(bytes);
    }

    pub(crate) fn finish(self) -> Hashes {
        Hashes {
            md5: BASE64_STANDARD.encode(self.md5.finalize()),
            crc64: BASE64_STANDARD.encode(crc_fast::Digest::finalize(&self.crc64).to_le_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksums_of_one_letter_are_those_that_azure_lists() {
        let Hashes { md5, crc64 } = Hashes::of(b"A");
        assert_eq!((&*md5, &*crc64), ("f8VicOenD6gaWTW3Lqy+KQ==", "PiO3pTJ67n0="));
    }
}
