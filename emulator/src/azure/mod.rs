//! What Azure's storage services have in common, as plain data: times, names, metadata,
//! policies, service properties, CORS, versions, errors and XML.

mod address;
pub(crate) mod body;
mod characters;
pub(crate) mod cors;
mod error;
mod hashes;
pub(crate) mod header_case;
mod headers;
mod id;
pub(crate) mod listing;
mod metadata;
mod name;
mod operation;
pub(crate) mod params;
pub(crate) mod policy;
mod properties;
pub(crate) mod properties_xml;
mod query;
mod service_kind;
mod target;
mod timestamp;
mod version;
mod writer;
pub(crate) mod xml;

pub use self::operation::Operation;
pub(crate) use self::{
    address::Address,
    characters::{cut, forbidden_char},
    error::{Code, Error},
    hashes::{Hasher, Hashes},
    headers::{CommonHeaders, OWN_AGENT_PREFIX, POISON_NOTE_HEADER, header, text_header},
    id::{random_uuid, uuid_text},
    metadata::Metadata,
    name::{BadName, ResourceName},
    policy::Policy,
    properties::{CorsRule, LogVersion, Logging, MetricsSettings, ServiceProperties},
    query::{Query, without_signature},
    service_kind::ServiceKind,
    target::Target,
    timestamp::Timestamp,
    version::Version,
    writer::Writer,
};
