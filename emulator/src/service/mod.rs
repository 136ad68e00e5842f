//! The contract between the gateway and a storage service, and what the services do alike.

mod call;
mod contract;
mod kept_names;
mod on_account;
mod refused;
mod reply;
mod roster;
pub(crate) mod shelf;
mod small_uploads;
mod spec;
pub(crate) mod upload;

pub(crate) use self::{
    call::Call,
    contract::{CopySource, Route, Service},
    kept_names::KeptNames,
    on_account::{OnAccount, unknown_comp},
    refused::Refused,
    reply::Reply,
    roster::{MAX_NUMBER, Roster},
    small_uploads::SmallUploads,
    spec::{Intake, Spec},
};
