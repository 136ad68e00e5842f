//! Containers in JSON.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeSeed},
};

use super::{
    Origin,
    blob::{BlobWithin, SeedBlob},
    fields::History,
};
use crate::{
    accounts::{Allowance, Refusal, content::Batch},
    azure::{Metadata, Policy, ServiceKind, Timestamp},
    blobs::model::{Change, Container, ContainerHead, ContainerName, PublicAccess, Stamp},
    text::json::{Checked, List, read_field, refuse_twins},
};

/// One record publishes them together with the queues, and must fit in a frame.
const MAX_CONTAINERS: usize = 500_000;

#[derive(Clone, Debug)]
pub(crate) struct SeedContainer {
    pub(crate) name: ContainerName,
    /// Without stamp and lease.
    head: ContainerHead,
    history: History,
    blobs: Vec<SeedBlob>,
}

impl SeedContainer {
    pub(crate) fn empty(name: ContainerName) -> Self {
        Self {
            name,
            head: ContainerHead::default(),
            history: History::default(),
            blobs: Vec::new(),
        }
    }

    pub(crate) fn blob_count(&self) -> usize {
        self.blobs.len()
    }

    /// Stores its content. `replaced` is how much memory is about to be freed.
    pub(crate) fn into_container(
        self,
        batch: &mut Batch,
        replaced: u64,
        fresh: impl Fn() -> Stamp,
    ) -> Result<(ContainerName, Container), Refusal> {
        let (stamp, lease) = self.history.resume(fresh(), batch.commons.timeline.now());
        let mut container = Container::new(ContainerHead { stamp, lease, ..self.head });
        for seed in self.blobs {
            let (name, blob) = seed.into_blob(batch, replaced, fresh())?;
            container.apply(Change::Put(name, blob.into()));
        }
        Ok((self.name, container))
    }
}

/// All fields of a container but its blobs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ExportedContainer<'a> {
    name: &'a ContainerName,
    metadata: &'a Metadata,
    policies: &'a [Policy],
    public_access: Option<PublicAccess>,
    #[serde(flatten)]
    history: History,
}

impl<'a> ExportedContainer<'a> {
    pub(crate) fn describe(
        name: &'a ContainerName,
        head: &'a ContainerHead,
        now: Timestamp,
    ) -> Self {
        let ContainerHead { stamp, lease, ref metadata, ref policies, access } = *head;
        Self {
            name,
            metadata,
            policies,
            public_access: access,
            history: History::describe(stamp, lease, now),
        }
    }
}

/// Reads a list of containers, and gives up as soon as they outgrow the allowance.
pub(crate) fn containers_within<'de, 'a>(
    origin: Origin<'a>,
    allowance: &'a Allowance<'a>,
) -> impl DeserializeSeed<'de, Value = Vec<SeedContainer>> + use<'de, 'a> {
    Checked(List(ContainerWithin(origin, allowance)), |containers: &Vec<SeedContainer>| {
        if containers.len() > MAX_CONTAINERS {
            return Err(format!(
                "{} containers are given; the limit is {MAX_CONTAINERS}",
                containers.len()
            ));
        }
        refuse_twins("container", containers.iter().map(|container| &*container.name))
    })
}

#[derive(Clone, Copy)]
struct ContainerWithin<'a>(Origin<'a>, &'a Allowance<'a>);

impl<'de> DeserializeSeed<'de> for ContainerWithin<'_> {
    type Value = SeedContainer;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<SeedContainer, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> de::Visitor<'de> for ContainerWithin<'_> {
    type Value = SeedContainer;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object such as {\"name\": \"uploads\"}")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut object: A) -> Result<SeedContainer, A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "camelCase")]
        enum Field {
            Name,
            Metadata,
            Policies,
            PublicAccess,
            Etag,
            LastModified,
            Lease,
            Blobs,
        }

        let (mut name, mut metadata, mut policies, mut access, mut blobs) =
            (None, None, None, None, None);
        let mut history = History::default();
        let check = |policies: &Vec<_>| Policy::check_all(policies, ServiceKind::Blob);
        let distinct =
            |blobs: &Vec<SeedBlob>| refuse_twins("blob", blobs.iter().map(|blob| &*blob.name));
        while let Some(field) = object.next_key()? {
            let object = &mut object;
            match field {
                Field::Name => read_field(object, "name", &mut name, PhantomData),
                Field::Metadata => read_field(object, "metadata", &mut metadata, PhantomData),
                Field::Policies => {
                    read_field(object, "policies", &mut policies, Checked(PhantomData, check))
                }
                Field::PublicAccess => {
                    read_field(object, "publicAccess", &mut access, PhantomData::<Option<_>>)
                }
                Field::Etag => read_field(object, "etag", &mut history.etag, PhantomData),
                Field::LastModified => {
                    read_field(object, "lastModified", &mut history.last_modified, PhantomData)
                }
                Field::Lease => read_field(object, "lease", &mut history.lease, PhantomData),
                Field::Blobs => read_field(
                    object,
                    "blobs",
                    &mut blobs,
                    Checked(List(BlobWithin(self.0, self.1)), distinct),
                ),
            }?;
        }
        let (metadata, policies) = (metadata.unwrap_or_default(), policies.unwrap_or_default());
        let head = ContainerHead {
            metadata,
            policies,
            access: access.flatten(),
            ..ContainerHead::default()
        };
        self.1.take(head.footprint()).map_err(de::Error::custom)?;
        let name = name.ok_or_else(|| de::Error::missing_field("name"))?;
        Ok(SeedContainer { name, head, history, blobs: blobs.unwrap_or_default() })
    }
}
