//! Table storage as its users meet it: raw HTTP, flags, the data folder and the control API.

mod access;
mod azurite;
mod control;
mod entities;
mod persistence;
mod queries;
mod rig;
mod transactions;
