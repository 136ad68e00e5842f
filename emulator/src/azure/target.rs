//! What a request is aimed at, as fault rules, the request log and metrics see it.

use std::sync::Arc;

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{Operation, ResourceName, ServiceKind};

#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) service: ServiceKind,
    /// `None` if the URL names none.
    pub(crate) operation: Option<Operation>,
    /// `None` for an operation on the account.
    pub(crate) resource: Option<ResourceName>,
    /// The blob or entity within it.
    pub(crate) item: Option<Arc<str>>,
}

/// `queue` is there for every service, since programs count on it.
impl Serialize for Target {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        let mut fields = json.serialize_map(None)?;
        fields.serialize_entry("service", &self.service)?;
        fields.serialize_entry("operation", &self.operation)?;
        let (resource, item) = match self.service {
            ServiceKind::Queue => {
                fields.serialize_entry("queue", &self.resource)?;
                return fields.end();
            }
            ServiceKind::Blob => ("container", "blob"),
            ServiceKind::Table => ("table", "entity"),
        };
        fields.serialize_entry("queue", &())?;
        fields.serialize_entry(resource, &self.resource)?;
        fields.serialize_entry(item, &self.item)?;
        fields.end()
    }
}
