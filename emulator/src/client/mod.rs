//! A client for any Azure queue or blob endpoint, and for the control API of a Linarite.

pub(crate) mod back_off;
mod blobs;
pub(crate) mod console;
mod control;
mod encoding;
mod endpoint;
mod error;
pub(crate) mod http;
mod queues;
mod rest;
pub(crate) mod sink;
mod tls;
mod tokens;
pub(crate) mod whereabouts;

pub(crate) use self::{
    blobs::{BlobClient, MAX_BLOB_BYTES},
    control::ControlClient,
    encoding::Encoding,
    endpoint::{DEVELOPMENT_STORAGE, Endpoint},
    error::Error,
    queues::{Client, Message, Schedule},
    rest::Retry,
    tls::Trust,
    tokens::Tokens,
};
