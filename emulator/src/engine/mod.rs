//! Joins the services into accounts, and does what spans them: seeds, resets, recovery and
//! compaction.
//!
//! Locks are taken in the order staging, accounts, a service's catalog, the account's state, one
//! queue, and then the journal or the watch. None is held across an await.

mod accounts;
mod compaction;
mod holdings;
mod image;
mod inventory;
mod recovery;
mod seed;
#[cfg(test)]
mod tests;
mod upkeep;

pub(crate) use self::{
    accounts::{Engine, Setup},
    holdings::Holdings,
    inventory::Inventory,
    recovery::{open, repair},
    seed::Seed,
    upkeep::Upkeep,
};
