//! Everything under `/_linarite/`: the JSON control API and the inspector page.

mod accounts;
mod api;
mod blobs;
mod call;
mod events;
mod export;
mod guard;
mod import;
mod page;
mod queues;
mod reply;
mod routes;
mod tables;

pub(crate) use self::{accounts::Offer, api::Control, guard::Guard, import::Imports};
