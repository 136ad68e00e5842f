//! The Table service: tables, entities, queries and transactions.

pub(crate) mod azurite;
pub(crate) mod model;
pub(crate) mod odata;
mod rest;
pub(crate) mod seed;
mod signing;
pub(crate) mod store;

pub(crate) use self::rest::TableService;
