//! Entity group transactions: all of a change set's writes or none, or else one read.

use hyper::StatusCode;
use itertools::Itertools;

use super::{
    answer::{self, Answer, Form},
    entities,
    multipart::{Inner, Parts, Section},
    queries, refusal,
    route::{self, OnEntity, TableRoute},
    wishes::{Metadata, Wishes},
};
use crate::{
    auth::{self, Request},
    azure::{Address, Code, Error, Query, ResourceName, random_uuid},
    service::{Call, Refused, Reply, Route},
    tables::{
        model::{TableName, Write},
        store::{Rejected, TableStore},
    },
};

const MAX_CHANGES: usize = 100;

/// The operation that a transaction fails with.
struct Failure {
    index: usize,
    error: Error,
    is_routed: bool,
}

fn invalid(why: &'static str) -> Error {
    Error::explained(Code::InvalidInput, why)
}

fn sections<'a>(call: &Call<'a>) -> Result<Parts<'a>, Error> {
    Parts::of_body(Wishes::of(call.headers()).content_type, call.body)
}

/// The table of the first operation.
pub(super) fn first_table(call: &Call<'_>) -> Option<ResourceName> {
    let mut section = sections(call).ok()?.next()?.ok()?;
    if let Section::ChangeSet(mut parts) = section {
        section = parts.next()?.ok()?;
    }
    let Section::Request(inner) = section else { return None };
    locate(&inner, call, &Query::parse(inner.query)).ok()?.resource().cloned()
}

pub(super) fn run(store: &TableStore, call: &Call<'_>) -> Result<Reply, Error> {
    // A third would be refused as the second is.
    let mut sections = sections(call)?.take(2).try_collect::<_, Vec<_>, _>()?.into_iter();
    let mut reply = Multipart::new("batchresponse", call);
    let refusal = match (sections.next(), sections.next()) {
        (None, _) => None,
        (Some(Section::Request(inner)), None) if inner.verb == "GET" => {
            let outcome = read(store, &inner, call).map(|answer| vec![answer]);
            reply.add_outcome(outcome, &[inner], call)?
        }
        (Some(Section::ChangeSet(parts)), second @ (None | Some(Section::ChangeSet(_)))) => {
            let request = |section| match section? {
                Section::Request(inner) => Ok(inner),
                Section::ChangeSet(_) => Err(invalid("a change set holds another")),
            };
            let requests: Vec<_> = parts.take(MAX_CHANGES + 1).map(request).try_collect()?;
            let mut changes = Multipart::new("changesetresponse", call);
            let mut refusal =
                changes.add_outcome(write(store, &requests, call), &requests, call)?;
            reply.add_multipart(changes);
            if second.is_some() {
                let (error, query) = (
                    invalid("a transaction has one change set, and this is a second"),
                    Query::parse(""),
                );
                reply.add(
                    &refusal::answer(
                        refused(&error, call),
                        None,
                        &Wishes::default(),
                        &query,
                        false,
                    ),
                    None,
                );
                refusal.get_or_insert(error);
            }
            refusal
        }
        _ => return Err(invalid("a transaction holds either one change set or one GET")),
    };
    Ok(answer::accepted(&reply.content_type(), reply.finish())
        .with(|extra| extra.inner_refusal = refusal))
}

fn refused<'a>(error: &'a Error, call: &Call<'_>) -> Refused<'a> {
    Refused { error, request_id: call.request_id, now: call.account.commons.world.clock.now() }
}

/// Its host counts for nothing, and its path may leave the account out.
fn locate(inner: &Inner<'_>, call: &Call<'_>, query: &Query<'_>) -> Result<TableRoute, Error> {
    let Address { account, resource, .. } = Address::in_path(inner.path);
    let names_account = account.eq_ignore_ascii_case(call.account.name()) && !resource.is_empty();
    route::find(inner.verb, if names_account { resource } else { inner.path }, query, &inner.wishes)
}

/// Routes and authorizes the operation at that place in the transaction.
fn admit(
    inner: &Inner<'_>,
    index: usize,
    call: &Call<'_>,
    query: &Query<'_>,
) -> Result<(TableRoute, TableName), Failure> {
    let route =
        locate(inner, call, query).map_err(|error| Failure { index, error, is_routed: false })?;
    let fail = |error| Failure { index, error, is_routed: true };
    let (TableRoute::Table(name, _) | TableRoute::Entity(name, ..)) = &route else {
        return Err(fail(invalid("a transaction works only on entities")));
    };
    let (name, spec) = (name.clone(), route.spec());
    let request = Request { resource: Some(name.resource()), ..*call.request };
    auth::permit(call.principal, &call.account.roles, &request, spec.operation, &spec.needs)
        .map_err(fail)?;
    Ok((route, name))
}

fn read(store: &TableStore, inner: &Inner<'_>, call: &Call<'_>) -> Result<Answer, Failure> {
    let query = Query::parse(inner.query);
    let answer = match admit(inner, 0, call, &query)? {
        (TableRoute::Entity(name, key, _, OnEntity::Get), _) => {
            queries::entity(store, (&name, &key), call, &inner.wishes, &query)
        }
        _ => Err(invalid("a transaction can read only one entity, by its keys")),
    };
    answer.map_err(|error| Failure { index: 0, error, is_routed: true })
}

fn write(
    store: &TableStore,
    requests: &[Inner<'_>],
    call: &Call<'_>,
) -> Result<Vec<Answer>, Failure> {
    let at = |index| move |error| Failure { index, error, is_routed: true };
    if requests.len() > MAX_CHANGES {
        return Err(at(MAX_CHANGES - 1)(Error::new(
            Code::TooManyChanges,
            format!("the transaction has over {MAX_CHANGES} operations"),
        )));
    }
    let permitted = queries::permitted_range(call).map_err(at(0))?;
    let (mut table, mut writes, mut levels) = (None, Vec::new(), Vec::new());
    for (index, inner) in requests.iter().enumerate() {
        let query = Query::parse(inner.query);
        let (route, name) = admit(inner, index, call, &query)?;
        let write = entities::plan(&route, &inner.wishes, inner.body.as_bytes(), &permitted)
            .map_err(at(index))?;
        check_group(*table.get_or_insert_with(|| name.clone()) == name, &writes, &write)
            .map_err(at(index))?;
        levels.push(entities::metadata(&write, &inner.wishes, &query).map_err(at(index))?);
        writes.push(write);
    }
    let Some(table) = table else { return Ok(Vec::new()) };
    let changes = store
        .write(&table, &writes)
        .map_err(|Rejected { index, error }| at(index.unwrap_or(0))(error))?;
    let mut form = Form::new(call, table.spelling(), Metadata::default());
    let answer = |(write, change, inner, level): (_, _, &Inner<'_>, _)| {
        form.metadata = level;
        entities::answer(write, change, &form, &inner.wishes)
    };
    Ok(itertools::izip!(&writes, &changes, requests, levels).map(answer).collect())
}

fn check_group(
    is_same_table: bool,
    earlier: &[Write],
    Write { key, .. }: &Write,
) -> Result<(), Error> {
    if !is_same_table || earlier.first().is_some_and(|first| first.key.partition != key.partition) {
        let why =
            format!("the entity {key} is not in the table and partition of the first operation");
        return Err(Error::new(Code::CommandsInBatchActOnDifferentPartitions, why));
    }
    if earlier.iter().any(|write| write.key.row == key.row) {
        return Err(Error::new(
            Code::InvalidDuplicateRow,
            format!("the entity {key} is in the transaction twice"),
        ));
    }
    Ok(())
}

/// A body of answers. SDKs match its text to the letter.
struct Multipart {
    boundary: String,
    bytes: Vec<u8>,
}

impl Multipart {
    fn new(name: &str, call: &Call<'_>) -> Self {
        Self {
            boundary: format!("{name}_{}", random_uuid(&mut call.account.commons.world.random())),
            bytes: Vec::new(),
        }
    }

    fn content_type(&self) -> String {
        format!("multipart/mixed; boundary={}", self.boundary)
    }

    fn begin_part(&mut self, content_type: &str) {
        for piece in ["--", &self.boundary, "\r\nContent-Type: ", content_type, "\r\n\r\n"] {
            self.bytes.extend_from_slice(piece.as_bytes());
        }
    }

    fn add(&mut self, answer: &Answer, content_id: Option<&str>) {
        self.begin_part("application/http\r\nContent-Transfer-Encoding: binary");
        answer.write_into(&mut self.bytes, content_id);
        self.bytes.extend_from_slice(b"\r\n");
    }

    fn add_multipart(&mut self, inner: Self) {
        self.begin_part(&inner.content_type());
        self.bytes.extend(inner.finish());
    }

    /// Adds every answer, or only the failure, which it returns. One that is the server's own fails
    /// the whole request, so that SDKs try again.
    fn add_outcome(
        &mut self,
        outcome: Result<Vec<Answer>, Failure>,
        requests: &[Inner<'_>],
        call: &Call<'_>,
    ) -> Result<Option<Error>, Error> {
        let Failure { index, error, is_routed } = match outcome {
            Ok(answers) => {
                answers
                    .iter()
                    .zip(requests)
                    .for_each(|(answer, inner)| self.add(answer, inner.wishes.content_id));
                return Ok(None);
            }
            Err(Failure { error, .. })
                if error.code.status() == StatusCode::INTERNAL_SERVER_ERROR =>
            {
                return Err(error);
            }
            Err(failure) => failure,
        };
        let inner = requests.get(index);
        let (wishes, query) = (
            inner.map(|inner| inner.wishes).unwrap_or_default(),
            Query::parse(inner.map_or("", |inner| inner.query)),
        );
        let verb = inner.map_or("", |inner| inner.verb);
        let has_position =
            requests.len() > 1 || verb == "GET" || !is_routed || error.code == Code::TableNotFound;
        let wishes = if verb == "DELETE" { wishes.without_preference() } else { wishes };
        self.add(
            &refusal::answer(
                refused(&error, call),
                has_position.then_some(index),
                &wishes,
                &query,
                is_routed,
            ),
            wishes.content_id,
        );
        let why = format!("operation {index}: {}", error.why);
        Ok(Some(Error::new(error.code, why)))
    }

    fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(format!("--{}--\r\n", self.boundary).bytes());
        self.bytes
    }
}
