//! The name of a table.

use std::{borrow::Borrow, cmp::Ordering, fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::azure::{BadName, ResourceName, ServiceKind};

/// It keeps its case, which counts in no comparison.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct TableName {
    folded: ResourceName,
    spelling: Arc<str>,
}

impl TableName {
    /// In lower case.
    pub(crate) fn resource(&self) -> &ResourceName {
        &self.folded
    }

    pub(crate) fn spelling(&self) -> &str {
        &self.spelling
    }
}

impl FromStr for TableName {
    type Err = BadName;

    fn from_str(name: &str) -> Result<Self, BadName> {
        Ok(Self { folded: ResourceName::of(ServiceKind::Table, name)?, spelling: name.into() })
    }
}

impl TryFrom<String> for TableName {
    type Error = BadName;

    fn try_from(name: String) -> Result<Self, BadName> {
        name.parse()
    }
}

impl From<TableName> for String {
    fn from(name: TableName) -> Self {
        name.spelling().into()
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spelling.fmt(out)
    }
}

impl Borrow<str> for TableName {
    fn borrow(&self) -> &str {
        &self.folded
    }
}

impl Ord for TableName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.folded.cmp(&other.folded)
    }
}

impl PartialOrd for TableName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for TableName {
    fn eq(&self, other: &Self) -> bool {
        self.folded == other.folded
    }
}

impl Eq for TableName {}
