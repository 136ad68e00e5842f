//! What credentials are checked against.

use std::net::IpAddr;

use hyper::http::request::Parts;

use super::SasScheme;
use crate::azure::{CommonHeaders, Query, ResourceName, Version};

/// A routed request, before its credentials are checked.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) head: &'a Parts,
    pub(crate) common: &'a CommonHeaders<'a>,
    pub(crate) query: &'a Query<'a>,
    pub(crate) scheme: &'static SasScheme,
    /// The resource that a SAS for just one must be signed for.
    pub(crate) resource: Option<&'a ResourceName>,
    /// The blob within it, which a SAS may be narrowed to.
    pub(crate) item: Option<&'a str>,
    pub(crate) version: Version,
    pub(crate) peer: IpAddr,
    pub(crate) secure: bool,
}
