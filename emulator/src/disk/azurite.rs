//! Reads the databases and extent files of an Azurite workspace, without changing them.

use std::{
    collections::HashMap,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::DiskError;
use crate::{
    azure::{
        CorsRule, Logging, MetricsSettings, Policy, ServiceKind, ServiceProperties, Timestamp,
        Version,
    },
    world::files::FileSystem,
};

#[derive(Deserialize)]
struct Collections {
    collections: Vec<Collection>,
}

#[derive(Deserialize)]
struct Collection {
    name: String,
    data: Box<RawValue>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct ServiceRow {
    #[serde(alias = "account")]
    account_name: String,
    cors: Option<Vec<CorsRule>>,
    logging: Option<Section>,
    hour_metrics: Option<Section>,
    minute_metrics: Option<Section>,
    default_service_version: Option<String>,
}

/// Logging or metrics.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "the shape is Azurite's")]
struct Section {
    read: bool,
    write: bool,
    delete_property: bool,
    enabled: bool,
    #[serde(rename = "includeAPIs")]
    include_apis: bool,
    retention_policy: Retention,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Retention {
    enabled: bool,
    days: Option<u16>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AclRow {
    id: String,
    access_policy: Option<HashMap<String, Option<String>>>,
}

/// Where some content lies.
#[derive(Deserialize)]
pub(crate) struct Extent {
    id: String,
    offset: u64,
    pub(crate) count: u64,
}

fn damaged(path: &Path, problem: &impl ToString) -> DiskError {
    DiskError::Azurite { path: path.into(), problem: problem.to_string() }
}

/// One service's database, and the files in which it keeps contents back to back.
pub(crate) struct Database<'a> {
    files: &'a dyn FileSystem,
    path: PathBuf,
    collections: Vec<Collection>,
    extent_folder: PathBuf,
}

impl<'a> Database<'a> {
    /// `None` if there is no such file.
    pub(crate) fn open(
        files: &'a dyn FileSystem,
        path: PathBuf,
        extent_folder: PathBuf,
    ) -> Result<Option<Self>, DiskError> {
        if files.length(&path).is_err() {
            return Ok(None);
        }
        let json = files
            .read(&path)
            .and_then(io::read_to_string)
            .map_err(|error| damaged(&path, &error))?;
        // Some editors add a byte order mark to a file that was mended by hand.
        let Collections { collections } = serde_json::from_str(json.trim_start_matches('\u{FEFF}'))
            .map_err(|error| damaged(&path, &error))?;
        Ok(Some(Self { files, path, collections, extent_folder }))
    }

    pub(crate) fn refuse(&self, problem: &str) -> DiskError {
        damaged(&self.path, &problem)
    }

    pub(crate) fn collection_names(&self) -> impl Iterator<Item = &str> {
        self.collections.iter().map(|collection| &*collection.name)
    }

    pub(crate) fn rows<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>, DiskError> {
        let collection = self.collections.iter().find(|collection| collection.name == name);
        let data = &*collection.ok_or_else(|| self.refuse(&format!("there is no {name}")))?.data;
        serde_path_to_error::deserialize(data)
            .map_err(|error| self.refuse(&format!("{name}{error}")))
    }

    /// The service properties of each account that has set them.
    pub(crate) fn service_properties(
        &self,
        service: ServiceKind,
    ) -> Result<Vec<(String, ServiceProperties)>, DiskError> {
        let rows = self.rows::<ServiceRow>("$SERVICES_COLLECTION$")?;
        Ok(rows
            .into_iter()
            .map(|row| (row.account_name.clone(), properties(row, service)))
            .collect())
    }

    fn extent_path(&self, id: &str) -> io::Result<PathBuf> {
        let path =
            Some(self.extent_folder.join(id)).filter(|path| path.file_name() == Some(id.as_ref()));
        path.ok_or_else(|| io::Error::other(format!("{id:?} is not a file name")))
    }

    /// Reads some content, which ends early if its file is cut short.
    pub(crate) fn open_extent(&self, extent: &Extent) -> io::Result<impl Read + use<>> {
        let mut file = self.files.read(&self.extent_path(&extent.id)?)?;
        file.seek(SeekFrom::Start(extent.offset))?;
        Ok(file.take(extent.count))
    }

    /// Has `read` make a value of the content, or say what is wrong with it. `subject` names the
    /// content in errors.
    pub(crate) fn content<T>(
        &self,
        extent: &Extent,
        subject: impl Fn() -> String,
        read: impl FnOnce(&[u8]) -> Result<T, &'static str>,
    ) -> Result<T, DiskError> {
        let (Extent { id, offset, count }, mut bytes) = (extent, Vec::new());
        let refuse = |problem: &str| {
            let problem = format!("{} ({count} bytes at offset {offset}) {problem}", subject());
            damaged(&self.extent_folder.join(id), &problem)
        };
        if *count > 0 {
            self.extent_path(id).map_err(|error| self.refuse(&error.to_string()))?;
            let whole = self.open_extent(extent).and_then(|mut file| file.read_to_end(&mut bytes));
            whole.map_err(|error| refuse(&format!("cannot be read: {error}")))?;
        }
        if (bytes.len() as u64) < *count { Err("is cut short") } else { read(&bytes) }
            .map_err(refuse)
    }
}

fn properties(row: ServiceRow, service: ServiceKind) -> ServiceProperties {
    let days = |section: &Section| {
        section.retention_policy.days.filter(|_| section.retention_policy.enabled)
    };
    let metrics = |section: Option<Section>| {
        let section = section.unwrap_or_default();
        MetricsSettings {
            enabled: section.enabled,
            include_apis: section.include_apis,
            retention_days: days(&section),
        }
    };
    let logging = row.logging.unwrap_or_default();
    let Section { read, write, delete_property: delete, .. } = logging;
    ServiceProperties {
        logging: Logging {
            read,
            write,
            delete,
            retention_days: days(&logging),
            ..Logging::default()
        },
        hour_metrics: metrics(row.hour_metrics),
        minute_metrics: metrics(row.minute_metrics),
        cors: row.cors.unwrap_or_default(),
        default_service_version: row
            .default_service_version
            .as_deref()
            .and_then(Version::parse)
            .filter(|_| service == ServiceKind::Blob),
    }
}

pub(crate) fn policy(row: AclRow) -> Result<Policy, String> {
    let mut parts = row.access_policy.unwrap_or_default();
    let mut part = |name| parts.remove(name).flatten().filter(|text| !text.is_empty());
    Ok(Policy {
        id: row.id.trim().into(),
        start: part("start").map(Timestamp::try_from).transpose()?,
        expiry: part("expiry").map(Timestamp::try_from).transpose()?,
        permission: part("permission"),
    })
}
