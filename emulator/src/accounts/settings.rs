//! What an account stores beside its services' data.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    azure::{LogVersion, ServiceKind, ServiceProperties, Version},
    disk::record::{StoredProperties, StoredService, StoredSettings},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    pub(crate) clock_offset: Duration,
    /// A service has none here until they are first set.
    pub(crate) properties: BTreeMap<ServiceKind, ServiceProperties>,
}

impl From<&Settings> for StoredSettings {
    fn from(settings: &Settings) -> Self {
        let store = |(service, set): (&_, &ServiceProperties)| {
            let service = match service {
                ServiceKind::Queue => StoredService::Queue,
                ServiceKind::Blob => StoredService::Blob,
                ServiceKind::Table => StoredService::Table,
            };
            let of_logs = Some(set.logging.version).filter(|version| !version.is_usual());
            let versions = [
                set.default_service_version.map(String::from),
                of_logs.map(|version| version.text().into()),
            ];
            (service, set.clone().into(), versions.into_iter().flatten().collect())
        };
        let properties = settings.properties.iter().map(store).collect();
        Self { clock_offset: settings.clock_offset, properties }
    }
}

impl From<StoredSettings> for Settings {
    fn from(stored: StoredSettings) -> Self {
        let load = |(service, set, versions): (_, StoredProperties, Vec<String>)| {
            let service = match service {
                StoredService::Queue => ServiceKind::Queue,
                StoredService::Blob => ServiceKind::Blob,
                StoredService::Table => ServiceKind::Table,
            };
            let mut set = ServiceProperties::from(set);
            set.default_service_version = versions.iter().find_map(Version::parse);
            set.logging.version =
                versions.iter().find_map(|text| LogVersion::parse(text)).unwrap_or_default();
            (service, set)
        };
        let properties = stored.properties.into_iter().map(load).collect();
        Self { clock_offset: stored.clock_offset, properties }
    }
}
