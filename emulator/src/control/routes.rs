//! The table of the control API's routes, which `openapi.json` describes.

use hyper::StatusCode;

use super::{page::Asset, reply::Problem};
use crate::azure::Query;

pub(super) const DESCRIPTION: &str = include_str!("openapi.json");

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    /// These two read their body as it arrives.
    Import,
    Upload,
    Buffered(Buffered),
}

/// The actions whose body is read before they run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Buffered {
    Health,
    Metrics,
    Description,
    Page(Asset),
    ListAccounts,
    CreateAccount,
    StrayRequests,
    Account(OnAccount),
    Queue(OnQueue),
    Container(OnContainer),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OnAccount {
    Show,
    Remove,
    Reset,
    ReadClock,
    AdvanceClock,
    ListFaults,
    AddFault,
    ClearFaults,
    ShowFault,
    RemoveFault,
    Findings,
    ClearFindings,
    ShowRoles,
    AssignRoles,
    ListQueues,
    Trends,
    ListContainers,
    ListTables,
    ListEntities,
    Requests,
    Events,
    Export,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OnQueue {
    Create,
    Delete,
    Redrive,
    Move,
    Copy,
    Wait,
    ListMessages,
    Send,
    Clear,
    ShowMessage,
    History,
    DeleteMessage,
    ReleaseMessage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OnContainer {
    Create,
    Delete,
    ListBlobs,
    ShowBlob,
    Download,
    DeleteBlob,
}

/// Verb, path below `/_linarite/` (`A` is `v1/accounts/{account}`), query parameters, action.
const ROUTES: &[(&str, &str, &[&str], Action)] = {
    const fn server(action: Buffered) -> Action {
        Action::Buffered(action)
    }
    const fn account(action: OnAccount) -> Action {
        Action::Buffered(Buffered::Account(action))
    }
    const fn queue(action: OnQueue) -> Action {
        Action::Buffered(Buffered::Queue(action))
    }
    const fn container(action: OnContainer) -> Action {
        Action::Buffered(Buffered::Container(action))
    }
    &[
        ("GET", "health", &[], server(Buffered::Health)),
        ("GET", "metrics", &[], server(Buffered::Metrics)),
        ("GET", "v1/openapi.json", &[], server(Buffered::Description)),
        ("GET", "v1/accounts", &[], server(Buffered::ListAccounts)),
        ("GET", "v1/requests", &["after"], server(Buffered::StrayRequests)),
        ("PUT", "A", &[], server(Buffered::CreateAccount)),
        ("GET", "A", &[], account(OnAccount::Show)),
        ("DELETE", "A", &[], account(OnAccount::Remove)),
        ("POST", "A/reset", &[], account(OnAccount::Reset)),
        ("GET", "A/clock", &[], account(OnAccount::ReadClock)),
        ("POST", "A/clock", &[], account(OnAccount::AdvanceClock)),
        ("GET", "A/faults", &[], account(OnAccount::ListFaults)),
        ("POST", "A/faults", &[], account(OnAccount::AddFault)),
        ("DELETE", "A/faults", &[], account(OnAccount::ClearFaults)),
        ("GET", "A/faults/{id}", &[], account(OnAccount::ShowFault)),
        ("DELETE", "A/faults/{id}", &[], account(OnAccount::RemoveFault)),
        ("GET", "A/findings", &[], account(OnAccount::Findings)),
        ("DELETE", "A/findings", &[], account(OnAccount::ClearFindings)),
        ("GET", "A/roles", &["server"], account(OnAccount::ShowRoles)),
        ("PUT", "A/roles", &[], account(OnAccount::AssignRoles)),
        ("GET", "A/requests", &["after"], account(OnAccount::Requests)),
        ("GET", "A/events", &[], account(OnAccount::Events)),
        ("GET", "A/state", &[], account(OnAccount::Export)),
        ("PUT", "A/state", &["preview"], Action::Import),
        ("GET", "A/queues", &["flow"], account(OnAccount::ListQueues)),
        ("GET", "A/trends", &["queues"], account(OnAccount::Trends)),
        ("PUT", "A/queues/{queue}", &[], queue(OnQueue::Create)),
        ("DELETE", "A/queues/{queue}", &[], queue(OnQueue::Delete)),
        ("POST", "A/queues/{queue}/redrive", &[], queue(OnQueue::Redrive)),
        ("POST", "A/queues/{queue}/move", &[], queue(OnQueue::Move)),
        ("POST", "A/queues/{queue}/copy", &[], queue(OnQueue::Copy)),
        ("GET", "A/queues/{queue}/wait", &["until", "timeout"], queue(OnQueue::Wait)),
        (
            "GET",
            "A/queues/{queue}/messages",
            &["state", "search", "limit", "after", "skip", "count"],
            queue(OnQueue::ListMessages),
        ),
        ("POST", "A/queues/{queue}/messages", &[], queue(OnQueue::Send)),
        ("DELETE", "A/queues/{queue}/messages", &[], queue(OnQueue::Clear)),
        ("GET", "A/queues/{queue}/messages/{id}", &[], queue(OnQueue::ShowMessage)),
        ("GET", "A/queues/{queue}/messages/{id}/history", &[], queue(OnQueue::History)),
        ("DELETE", "A/queues/{queue}/messages/{id}", &[], queue(OnQueue::DeleteMessage)),
        ("POST", "A/queues/{queue}/messages/{id}/release", &[], queue(OnQueue::ReleaseMessage)),
        ("GET", "A/containers", &[], account(OnAccount::ListContainers)),
        ("PUT", "A/containers/{container}", &[], container(OnContainer::Create)),
        ("DELETE", "A/containers/{container}", &[], container(OnContainer::Delete)),
        (
            "GET",
            "A/containers/{container}/blobs",
            &["prefix", "delimiter", "from", "limit"],
            container(OnContainer::ListBlobs),
        ),
        ("GET", "A/containers/{container}/blob", &["name"], container(OnContainer::ShowBlob)),
        ("DELETE", "A/containers/{container}/blob", &["name"], container(OnContainer::DeleteBlob)),
        ("GET", "A/containers/{container}/content", &["name"], container(OnContainer::Download)),
        ("PUT", "A/containers/{container}/content", &["name"], Action::Upload),
        ("GET", "A/tables", &[], account(OnAccount::ListTables)),
        (
            "GET",
            "A/tables/{table}/entities",
            &["filter", "from", "limit"],
            account(OnAccount::ListEntities),
        ),
    ]
};

/// The variable parts of a path; empty where the route has none.
#[derive(Clone, Copy, Default)]
pub(super) struct Names<'a> {
    pub(super) account: &'a str,
    pub(super) queue: &'a str,
    pub(super) container: &'a str,
    pub(super) table: &'a str,
    pub(super) id: &'a str,
}

fn expand(pattern: &str) -> String {
    pattern.replacen('A', "v1/accounts/{account}", 1)
}

fn fit<'a>(pattern: &str, path: &'a str) -> Option<Names<'a>> {
    let (mut names, mut segments) = (Names::default(), path.split_terminator('/'));
    for part in expand(pattern).split('/') {
        let segment = segments.next()?;
        match part {
            "{account}" => names.account = segment,
            "{queue}" => names.queue = segment,
            "{container}" => names.container = segment,
            "{table}" => names.table = segment,
            "{id}" => names.id = segment,
            literal => (literal == segment).then_some(())?,
        }
    }
    segments.next().is_none().then_some(names)
}

pub(super) fn find<'a>(
    verb: &str,
    path: &'a str,
    query: &Query<'_>,
) -> Result<(Action, Names<'a>), Problem> {
    let mut verbs = Vec::new();
    for &(wanted, pattern, parameters, action) in ROUTES {
        let Some(names) = fit(pattern, path) else { continue };
        if wanted != verb {
            verbs.push(wanted);
        } else if action == Action::Buffered(Buffered::Health) {
            // Probes add parameters of their own, to get past caches.
            return Ok((action, names));
        } else if let Some(pair) =
            query.pairs().iter().find(|pair| !parameters.contains(&&*pair.name))
        {
            return Err(Problem::in_field(
                &pair.name,
                format!("unknown parameter, expected one of {parameters:?}"),
            ));
        } else {
            return Ok((action, names));
        }
    }
    Err(if verbs.is_empty() {
        Problem::new(
            StatusCode::NOT_FOUND,
            "there is no such route; see /_linarite/v1/openapi.json",
        )
    } else {
        let verbs = verbs.join(", ");
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {verbs}"))
            .with_header("allow", verbs)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::Value;

    use super::*;

    #[test]
    fn the_openapi_file_describes_exactly_these_routes() {
        let description: Value = serde_json::from_str(DESCRIPTION).unwrap();
        let mut described = BTreeSet::new();
        for (path, item) in description["paths"].as_object().unwrap() {
            for (verb, operation) in
                item.as_object().unwrap().iter().filter(|entry| entry.0 != "parameters")
            {
                let parameters = operation["parameters"].as_array().into_iter().flatten();
                let parameters: Vec<_> =
                    parameters.map(|entry| entry["name"].as_str().unwrap()).collect();
                described.insert((verb.to_uppercase(), path.clone(), parameters));
            }
        }
        let served = ROUTES.iter().map(|&(verb, pattern, parameters, _)| {
            (verb.to_owned(), format!("/_linarite/{}", expand(pattern)), parameters.to_vec())
        });
        assert_eq!(described, served.collect());
    }
}
