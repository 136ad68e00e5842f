//! Each operation: parse its input, call the store, render its result.

use std::slice;

use hyper::{StatusCode, http::request::Parts};

use super::{
    answer::{Answer, Form},
    entities, queries, refusal,
    route::{self, OnEntity, OnTable, TableRoute},
    specs::TO_CREATE_TABLE,
    transaction,
    wishes::Wishes,
};
use crate::{
    accounts::{Account, faults::EffectName},
    auth::{self, Request, SasScheme},
    azure::{Code, Error, Operation, Policy, Query, ResourceName, ServiceKind, policy},
    service::{Call, Refused, Reply, Service, unknown_comp},
    tables::{model::TableName, odata::Members, signing::SAS_SCHEME, store::TableStore},
};

/// The Table service of one account.
pub(crate) struct TableService {
    pub(crate) store: TableStore,
}

impl Service for TableService {
    const SAS: &'static SasScheme = &SAS_SCHEME;
    /// For long filters; it leaves the headers a little of what a request's head may have.
    const MAX_URL_BYTES: usize = 60 * 1024;
    type Route = TableRoute;

    fn route(head: &Parts, path: &str, query: &Query<'_>) -> Result<TableRoute, Error> {
        route::find(head.method.as_str(), path, query, &Wishes::of(&head.headers))
    }

    fn too_large(why: String) -> Error {
        Error::explained(Code::RequestBodyTooLarge, why)
    }

    fn refuse(refused: Refused<'_>, head: &Parts, query: &Query<'_>, is_routed: bool) -> Reply {
        refusal::reply(refused, head, query, is_routed)
    }

    fn resource_in_body(route: &TableRoute, call: &Call<'_>) -> Option<ResourceName> {
        match route {
            TableRoute::CreateTable => new_name(call.body).ok().map(|name| name.resource().clone()),
            TableRoute::Transaction(_) => transaction::first_table(call),
            _ => None,
        }
    }

    fn account(&self) -> &Account {
        &self.store.account
    }

    fn policy(&self, route: &TableRoute, id: &str) -> Option<Policy> {
        let (TableRoute::Table(name, _)
        | TableRoute::Entity(name, ..)
        | TableRoute::Transaction(Some(name))) = route
        else {
            return None;
        };
        self.store
            .look(name, |_, table| table.policies.iter().find(|policy| policy.id == id).cloned())
            .ok()?
    }

    fn would_show(&self, effect: EffectName, route: &TableRoute, _: &Query<'_>) -> bool {
        effect == EffectName::ShortPage
            && match route {
                TableRoute::Table(name, OnTable::Query) => self.store.shelf.has(name),
                _ => matches!(route, TableRoute::QueryTables),
            }
    }

    async fn run(
        &self,
        route: &TableRoute,
        call: &Call<'_>,
        _: Option<(&Self, &TableRoute)>,
    ) -> Result<Reply, Error> {
        let (store, wishes) = (&self.store, &Wishes::of(call.headers()));
        // What is asked of `Tables` is about an entity of that table.
        let as_resource = |error: Error| match error.code {
            Code::TableNotFound => Error::new(Code::ResourceNotFound, error.why),
            _ => error,
        };
        let answer = match route {
            TableRoute::Account(action) => {
                return call.on_account(*action, || Err(unknown_comp("list")));
            }
            TableRoute::Preflight => return call.preflight(),
            TableRoute::QueryTables => return queries::tables(store, call, wishes),
            TableRoute::Transaction(_) => return transaction::run(store, call),
            TableRoute::Table(name, OnTable::Query) => {
                return queries::entities(store, name, call, wishes).await;
            }
            TableRoute::Table(name, OnTable::GetAcl) => {
                return store.look(name, |_, table| {
                    Reply::xml(StatusCode::OK, policy::render(&table.policies))
                });
            }
            TableRoute::Table(name, OnTable::SetAcl) => {
                store.set_policies(name, policy::parse(call.body, ServiceKind::Table)?)?;
                return Ok(Reply::empty(StatusCode::NO_CONTENT));
            }
            TableRoute::CreateTable => self.create(call, wishes),
            TableRoute::Table(name, OnTable::Get) => {
                queries::table(store, name, call, wishes).map_err(as_resource)
            }
            TableRoute::Table(name, OnTable::Delete) => {
                store.delete(name).map(|()| Answer::no_content()).map_err(as_resource)
            }
            TableRoute::Entity(name, key, _, OnEntity::Get) => {
                queries::entity(store, (name, key), call, wishes, call.request.query)
            }
            TableRoute::Table(name, OnTable::Insert) | TableRoute::Entity(name, ..) => {
                self.write(name, route, call, wishes)
            }
        };
        answer.map(Answer::into_reply)
    }
}

fn new_name(body: &[u8]) -> Result<TableName, Error> {
    let Members(members) = Members::of_body(body)?;
    let name =
        members.iter().find(|(name, _)| name == "TableName").and_then(|(_, name)| name.as_str());
    Ok(name
        .ok_or_else(|| Error::explained(Code::PropertiesNeedValue, "the body has no TableName"))?
        .parse()?)
}

impl TableService {
    fn create(&self, call: &Call<'_>, wishes: &Wishes<'_>) -> Result<Answer, Error> {
        wishes.check_body_type()?;
        let (name, form) =
            (new_name(call.body)?, Form::new(call, "Tables", wishes.metadata(call.request.query)?));
        let request = Request { resource: Some(name.resource()), ..*call.request };
        auth::permit(
            call.principal,
            &call.account.roles,
            &request,
            Operation::CreateTable,
            &TO_CREATE_TABLE,
        )?;
        self.store.create(&name)?;
        let echo = || form.one(|json| form.table(json, &name));
        Ok(Answer::created(form.url(&Form::link_to_table(&name)), wishes.prefer, echo))
    }

    fn write(
        &self,
        name: &TableName,
        route: &TableRoute,
        call: &Call<'_>,
        wishes: &Wishes<'_>,
    ) -> Result<Answer, Error> {
        let write = entities::plan(route, wishes, call.body, &queries::permitted_range(call)?)?;
        let form = Form::new(
            call,
            name.spelling(),
            entities::metadata(&write, wishes, call.request.query)?,
        );
        let changes =
            self.store.write(name, slice::from_ref(&write)).map_err(|rejected| rejected.error)?;
        Ok(entities::answer(&write, &changes[0], &form, wishes))
    }
}
