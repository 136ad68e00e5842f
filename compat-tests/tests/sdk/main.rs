//! Every operation of the official `azure_storage_queues` 0.21 crate, against the real binary.
//!
//! `COMPAT_CONNECTION_STRING` points the suite at another endpoint, where it touches only queues
//! that it creates. Tests of account-wide settings then also need `COMPAT_ACCOUNT_WIDE=1`.
//! `COMPAT_CERTIFICATE` names a PEM file to trust there.

mod access;
mod connect;
mod controls;
mod messages;
mod queues;
mod service;
mod target;
