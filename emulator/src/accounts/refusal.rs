//! The refusals that any service may meet.

use std::{io, path::PathBuf};

use crate::{
    azure::{Code, Error},
    disk::DiskError,
};

pub(crate) const MAX_ACCOUNTS: usize = 10_000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("there is no account {0:?}")]
    NoAccount(String),
    #[error("the account exists, with another key")]
    AccountExists,
    #[error("the account was configured at start-up, so it can be reset but not removed")]
    AccountConfigured,
    #[error("there are {MAX_ACCOUNTS} accounts already, which is the limit")]
    TooManyAccounts,
    #[error("a clock can be at most 100 years ahead")]
    ClockTooFar,
    #[error("stored data has reached the limit of {} MiB; delete messages, blobs or entities, or raise --memory-limit", .0 >> 20)]
    MemoryFull(usize),
    #[error("cannot write to the data folder: {0}")]
    Disk(#[from] io::Error),
    #[error("cannot read {}, which the seed names: {cause}", path.display())]
    SeedFile { path: PathBuf, cause: io::Error },
}

impl From<DiskError> for Refusal {
    fn from(error: DiskError) -> Self {
        Self::Disk(io::Error::other(error))
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::NoAccount(_) => Code::ResourceNotFound,
            Refusal::MemoryFull(_) => Code::MemoryLimitExceeded,
            _ => Code::InternalError,
        };
        Self::explained(code, refusal.to_string())
    }
}
