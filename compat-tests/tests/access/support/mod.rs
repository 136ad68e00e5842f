//! An emulator that may speak HTTPS, and credentials made without the product's code.

mod emulator;
mod managed;
mod sas;
mod token;

pub(crate) use emulator::{Emulator, FAILED, PEEK, QUEUE, Verdict};
pub(crate) use managed::{Managed, STORAGE};
pub(crate) use sas::{DelegationKey, FUTURE, PAST, Sas, in_hours, key_request};
pub(crate) use token::{TENANT, USER, token, token_with};

/// An account key that is not the public one.
pub(crate) const PRIVATE_KEY: &str = "YSBwcml2YXRlIGtleSBmb3IgdGVzdHMgb25seQ==";
/// Another such key.
pub(crate) const SECOND_KEY: &str = "YSBzZWNvbmQga2V5IGZvciB0ZXN0cyBvbmx5";

/// The flag that gives the development account this key. Twice, it gives it two.
pub(crate) fn key_flag(key: &str) -> String {
    format!("--connection-string=AccountName={};AccountKey={key}", compat_tests::ACCOUNT)
}
