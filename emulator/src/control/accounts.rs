//! Routes on accounts: their life, clock, faults, findings, roles and request log.

use std::sync::Arc;

use hyper::{Response, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    blobs,
    call::{ControlCall, off_thread},
    events, export, queues,
    reply::{self, Answer, Problem},
    routes::OnAccount,
    tables,
};
use crate::{
    accounts::{Account, Activity},
    auth::{Assignment, Credentials, Key},
    azure::{ServiceKind, body::Body},
    engine::Holdings,
    text::Span,
};

/// What a client needs to know of the server beside a connection string.
#[derive(Default, Serialize)]
pub(crate) struct Offer {
    pub(crate) services: Vec<ServiceKind>,
    /// The path of a PEM file.
    pub(crate) certificate: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewAccount {
    key: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advance {
    advance: Span,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewRoles {
    assigned: Vec<Assignment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

fn describe(account: &Account, connection_string: &str) -> Value {
    json!({"name": account.name(), "connectionString": connection_string, "configured": account.configured})
}

fn describe_publicly(account: &Account, call: &ControlCall<'_>) -> Value {
    describe(account, &account.credentials().public_connection_string(&call.origins))
}

fn clock(account: &Account) -> Response<Body> {
    let (now, offset) = (account.now(), account.clock_offset());
    let now = account.skew().show(now);
    reply::ok(&json!({"now": now, "offset": Span(offset), "offsetSeconds": offset.as_secs_f64()}))
}

fn roles(account: &Account, new: Option<NewRoles>, call: &ControlCall<'_>) -> Answer {
    let identity = call.identity.ok_or_else(|| {
        Problem::new(StatusCode::CONFLICT, "there is no managed identity; start with --identity")
    })?;
    let of_server = reply::parameter(call.query, "server", "true or false")?.unwrap_or(false);
    let of_server = of_server.then(|| identity.needs());
    let roles = &mut *account.roles.lock();
    if let Some(NewRoles { assigned }) = new {
        roles.assign(assigned);
    }
    let needed = of_server.unwrap_or_else(|| roles.used.needs());
    Ok(reply::ok(&json!({"assigned": roles.assigned(identity), "needed": needed})))
}

pub(super) fn requests(activity: &Activity, call: &ControlCall<'_>) -> Answer {
    let after = reply::parameter(call.query, "after", "a sequence number")?;
    Ok(reply::listing("requests", &activity.requests(after.unwrap_or(0))))
}

pub(super) fn list(call: &ControlCall<'_>, offer: &Offer) -> Response<Body> {
    let accounts: Vec<_> = call
        .engine
        .accounts()
        .iter()
        .map(|holdings| describe_publicly(&holdings.account, call))
        .collect();
    reply::ok(&json!({"accounts": accounts, "server": offer}))
}

pub(super) async fn create(call: &ControlCall<'_>) -> Answer {
    let name = call.names.account.to_owned();
    if call.engine.account(&name).is_none() {
        Credentials::check_azure_name(&name).map_err(|why| Problem::in_field("account", why))?;
    }
    let NewAccount { key } = reply::parse(call.body)?;
    let key = key
        .map_or_else(|| Ok(Key::public()), |key| key.parse())
        .map_err(|why| Problem::in_field("key", why))?;
    // The reply holds only the key that the caller brought, not the account's other one.
    let credentials = Credentials { name: name.clone(), keys: vec![key.clone()] };
    let engine = call.engine.clone();
    let (holdings, created) = off_thread(move || engine.create_account(&name, key)).await?;
    Ok(reply::json(
        reply::created_or_ok(created),
        &describe(&holdings.account, &credentials.connection_string(&call.origins)),
    ))
}

pub(super) async fn run(
    action: OnAccount,
    holdings: Arc<Holdings>,
    call: &ControlCall<'_>,
) -> Answer {
    let (engine, account) = (call.engine.clone(), &*holdings.account);
    let no_rule =
        || Problem::new(StatusCode::NOT_FOUND, format!("there is no fault rule {}", call.names.id));
    match action {
        OnAccount::Show => return Ok(reply::ok(&describe_publicly(account, call))),
        OnAccount::ReadClock => return Ok(clock(account)),
        OnAccount::AdvanceClock => {
            holdings.advance(reply::parse::<Advance>(call.body)?.advance.0)?;
            return Ok(clock(account));
        }
        OnAccount::ListFaults => {
            return Ok(reply::ok(&json!({"faults": account.faults.list()})));
        }
        OnAccount::AddFault => {
            return Ok(reply::json(
                StatusCode::CREATED,
                &account.faults.add(reply::parse(call.body)?)?,
            ));
        }
        OnAccount::ShowRoles => return roles(account, None, call),
        OnAccount::AssignRoles => return roles(account, Some(reply::parse(call.body)?), call),
        OnAccount::ListQueues => return queues::list(&holdings.queues.store, call).await,
        OnAccount::Trends => return queues::trends(&holdings.queues.store, call).await,
        OnAccount::ListContainers => {
            return Ok(off_thread(move || blobs::list(&holdings.blobs.store)).await);
        }
        OnAccount::ListTables => {
            return Ok(off_thread(move || tables::list(&holdings.tables.store)).await);
        }
        OnAccount::ListEntities => return tables::page(&holdings.tables.store, call).await,
        OnAccount::Requests => return requests(&account.activity, call),
        OnAccount::Events => return events::stream(account, call.stopping.clone()),
        OnAccount::Export => return Ok(export::stream(holdings)),
        OnAccount::Remove => off_thread(move || engine.remove_account(&holdings)).await?,
        OnAccount::Reset => {
            let Nothing {} = reply::parse(call.body)?;
            off_thread(move || engine.reset(&holdings)).await?;
        }
        OnAccount::ClearFaults => account.faults.clear(),
        OnAccount::ShowFault => {
            let rule = call.names.id.parse().ok().and_then(|id| account.faults.get(id));
            return Ok(reply::ok(&rule.ok_or_else(no_rule)?));
        }
        OnAccount::RemoveFault => {
            if !call.names.id.parse().is_ok_and(|id| account.faults.remove(id)) {
                return Err(no_rule());
            }
        }
        OnAccount::Findings => {
            let list = move || reply::listing("findings", &holdings.findings().into_list());
            return Ok(off_thread(list).await);
        }
        OnAccount::ClearFindings => {
            off_thread(move || {
                // Or what has expired unseen would turn up afterwards.
                holdings.queues.store.review();
                holdings.forget_findings();
            })
            .await;
        }
    }
    Ok(reply::no_content())
}
