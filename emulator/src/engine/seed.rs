//! An account's whole state in JSON: a seed file or an import.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt,
    io::Read,
    marker::PhantomData,
    path::Path,
    sync::Arc,
};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed},
};

use crate::{
    accounts::{Allowance, Commons, Memory, content::Batch},
    azure::{ServiceKind, ServiceProperties},
    blobs::{
        model::ContainerName,
        seed::{Origin, SeedContainer, containers_within},
    },
    queues::{
        model::QueueName,
        seed::{SeedQueue, queues_within},
    },
    tables::{
        model::TableName,
        seed::{SeedTable, tables_within},
    },
    text::{
        json,
        json::{BadJson, Checked, Object, read_field},
    },
    world::files::FileSystem,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Seed {
    pub(super) properties: BTreeMap<ServiceKind, ServiceProperties>,
    pub(super) queues: Vec<SeedQueue>,
    pub(super) containers: Vec<SeedContainer>,
    pub(super) tables: Vec<SeedTable>,
}

impl Seed {
    /// The files that it names are in `folder`.
    pub(crate) fn read(
        source: impl Read,
        files: &dyn FileSystem,
        folder: &Path,
    ) -> Result<Self, BadJson> {
        let unlimited = Memory::new(usize::MAX);
        json::read_with(
            source,
            Object(SeedWithin(Origin::SeedFile(files, folder), &unlimited.allowance())),
        )
    }

    /// Reads an import, and gives up as soon as it outgrows the allowance.
    pub(crate) fn read_import(
        source: impl Read,
        commons: &Arc<Commons>,
        allowance: &Allowance<'_>,
    ) -> Result<Self, BadJson> {
        let batch = RefCell::new(Batch::new(commons));
        let seed = json::read_with(source, Object(SeedWithin(Origin::Import(&batch), allowance)))?;
        let refused =
            |refusal| BadJson { field: None, cause: de::Error::custom(allowance.give_up(refusal)) };
        batch.into_inner().seal().map(|()| seed).map_err(refused)
    }

    /// Adds an empty queue for each name that the seed lacks.
    pub(crate) fn add_queues(&mut self, names: Vec<QueueName>) {
        let mut known: HashSet<_> = self.queues.iter().map(|queue| queue.name.clone()).collect();
        let new = names.into_iter().filter(|name| known.insert(name.clone()));
        self.queues.extend(new.map(SeedQueue::empty));
    }

    pub(crate) fn add_containers(&mut self, names: Vec<ContainerName>) {
        let mut known: HashSet<_> =
            self.containers.iter().map(|container| container.name.clone()).collect();
        let new = names.into_iter().filter(|name| known.insert(name.clone()));
        self.containers.extend(new.map(SeedContainer::empty));
    }

    pub(crate) fn add_tables(&mut self, names: Vec<TableName>) {
        let mut known: BTreeSet<_> = self.tables.iter().map(|table| table.name.clone()).collect();
        let new = names.into_iter().filter(|name| known.insert(name.clone()));
        self.tables.extend(new.map(SeedTable::empty));
    }

    /// Those of which it has queues, containers or tables.
    pub(crate) fn services(&self) -> impl Iterator<Item = ServiceKind> + use<> {
        let counts = [self.queues.len(), self.containers.len(), self.tables.len()];
        ServiceKind::ALL
            .into_iter()
            .zip(counts)
            .filter(|&(_, count)| count > 0)
            .map(|(service, _)| service)
    }
}

struct SeedWithin<'a>(Origin<'a>, &'a Allowance<'a>);

impl<'de> DeserializeSeed<'de> for SeedWithin<'_> {
    type Value = Seed;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Seed, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> de::Visitor<'de> for SeedWithin<'_> {
    type Value = Seed;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut object: A) -> Result<Seed, A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "camelCase")]
        enum Field {
            Properties,
            Queues,
            BlobProperties,
            Containers,
            TableProperties,
            Tables,
        }

        let Self(origin, allowance) = self;
        let (mut of_queues, mut of_blobs, mut queues, mut containers) = (None, None, None, None);
        let (mut of_tables, mut tables) = (None, None);
        let checked = |service| {
            let check = move |set: &Option<ServiceProperties>| {
                set.iter().try_for_each(|set| set.check(service))
            };
            Checked(PhantomData, check)
        };
        while let Some(field) = object.next_key()? {
            let object = &mut object;
            match field {
                Field::Properties => {
                    read_field(object, "properties", &mut of_queues, checked(ServiceKind::Queue))
                }
                Field::Queues => {
                    read_field(object, "queues", &mut queues, queues_within(allowance))
                }
                Field::BlobProperties => {
                    read_field(object, "blobProperties", &mut of_blobs, checked(ServiceKind::Blob))
                }
                Field::Containers => read_field(
                    object,
                    "containers",
                    &mut containers,
                    containers_within(origin, allowance),
                ),
                Field::TableProperties => read_field(
                    object,
                    "tableProperties",
                    &mut of_tables,
                    checked(ServiceKind::Table),
                ),
                Field::Tables => {
                    read_field(object, "tables", &mut tables, tables_within(allowance))
                }
            }?;
        }
        let properties = ServiceKind::ALL.into_iter().zip([of_queues, of_blobs, of_tables]);
        Ok(Seed {
            properties: properties.filter_map(|(service, set)| Some((service, set??))).collect(),
            queues: queues.unwrap_or_default(),
            containers: containers.unwrap_or_default(),
            tables: tables.unwrap_or_default(),
        })
    }
}
