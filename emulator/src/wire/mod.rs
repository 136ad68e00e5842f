//! Azure's REST protocol as plain data: routes, parameters, XML, errors and CORS. No I/O.

pub(crate) mod cors;
mod error;
pub(crate) mod params;
pub(crate) mod parse;
mod query;
pub(crate) mod render;
mod route;
mod version;
pub(crate) mod xml;

pub use self::route::Operation;
pub(crate) use self::{
    error::{Code, Error},
    query::{Query, without_signature},
    route::{Address, Route},
    version::Version,
};

/// A header's value, if it is there and is printable ASCII.
pub(crate) fn header(
    headers: &hyper::HeaderMap,
    name: impl hyper::header::AsHeaderName,
) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
