//! What the managed identity has asked to do, and the least roles that allow it.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::roles::{Assignment, Role};
use crate::azure::{Operation, ResourceName, ServiceKind};

/// Beyond this many queues, containers and tables, a new one counts as the whole account.
const MAX_SCOPES: usize = 10_000;
/// Nobody assigns a role to more than this one by one; their names are most likely made up.
const MAX_SCOPES_OF_A_ROLE: usize = 10;

#[derive(Default)]
pub(crate) struct RoleUse(BTreeMap<(ServiceKind, Option<ResourceName>), Vec<Operation>>);

#[derive(Serialize)]
pub(crate) struct Need {
    /// `None` for what no data role allows.
    pub(crate) role: Option<Assignment>,
    pub(crate) operations: Vec<Operation>,
}

impl RoleUse {
    pub(super) fn note(
        &mut self,
        service: ServiceKind,
        operation: Operation,
        resource: Option<&ResourceName>,
    ) {
        let mut key = (service, resource.cloned());
        if self.0.len() >= MAX_SCOPES && !self.0.contains_key(&key) {
            key.1 = None;
        }
        let operations = self.0.entry(key).or_default();
        if !operations.contains(&operation) {
            operations.push(operation);
        }
    }

    pub(crate) fn needs(&self) -> Vec<Need> {
        let narrow = self.least(Vec::new());
        let runs = narrow.iter().map(|assignment| assignment.role).sorted().dedup_with_count();
        let widened = runs.filter(|(scopes, _)| *scopes > MAX_SCOPES_OF_A_ROLE);
        let chosen =
            self.least(widened.map(|(_, role)| Assignment { role, scope: None }).collect());
        let mut needs: BTreeMap<Option<&Assignment>, Vec<Operation>> = BTreeMap::new();
        for ((service, scope), operations) in &self.0 {
            for &operation in operations {
                let roles = Role::allowing(*service, operation);
                let allowing = chosen.iter().filter(|each| each.allows(roles, scope.as_deref()));
                needs
                    .entry(allowing.max_by_key(|each| each.role.power()))
                    .or_default()
                    .push(operation);
            }
        }
        let need = |(role, operations): (Option<&Assignment>, Vec<_>)| Need {
            role: role.cloned(),
            operations: operations.into_iter().unique().collect(),
        };
        needs.into_iter().map(need).collect()
    }

    /// Adds to `chosen`. A service's account comes before its resources, whose needs it may meet.
    fn least(&self, mut chosen: Vec<Assignment>) -> Vec<Assignment> {
        let mut narrow = Vec::new();
        for ((service, scope), operations) in &self.0 {
            let is_open = |roles: &&[Role]| {
                !roles.is_empty() && !chosen.iter().any(|each| each.allows(roles, None))
            };
            let open =
                operations.iter().map(|&each| Role::allowing(*service, each)).filter(is_open);
            let open = open.collect_vec();
            let sets = open.iter().copied().flatten().copied().sorted().dedup().powerset();
            let enough =
                sets.filter(|set| open.iter().all(|any| any.iter().any(|role| set.contains(role))));
            let least = enough.min_by_key(|set| set.iter().map(|role| role.power()).sum::<u8>());
            let new =
                least.into_iter().flatten().map(|role| Assignment { role, scope: scope.clone() });
            if scope.is_none() { &mut chosen } else { &mut narrow }.extend(new);
        }
        chosen.extend(narrow);
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call is an operation and, after a blank, its queue.
    fn least<'a>(calls: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let mut used = RoleUse::default();
        for call in calls {
            let (operation, queue) = call.split_once(' ').unwrap_or((call, ""));
            let operation = serde_json::from_value(operation.into()).unwrap();
            used.note(ServiceKind::Queue, operation, ResourceName::parse("", queue).ok().as_ref());
        }
        let short = |role: Assignment| role.to_string().rsplit(' ').next().unwrap().to_owned();
        used.needs().into_iter().map(|need| need.role.map_or("none".into(), short)).collect()
    }

    #[test]
    fn narrow_roles_are_chosen_unless_one_operation_needs_the_wide_one() {
        let worker = ["PeekMessages jobs", "GetMessages jobs", "PutMessage jobs", "PutMessage out"];
        assert_eq!(least(worker), ["Sender:jobs", "Sender:out", "Processor:jobs"]);
        let renewing = worker.into_iter().chain(["UpdateMessage jobs"]);
        assert_eq!(least(renewing), ["Sender:out", "Contributor:jobs"]);
        assert_eq!(least(["PeekMessages jobs"]), ["Reader:jobs"]);
        assert_eq!(least(["PeekMessages jobs", "ListQueues"]), ["Reader"]);
        assert_eq!(least(["GetQueueAcl jobs", "PutMessage jobs"]), ["none", "Sender:jobs"]);
    }

    #[test]
    fn a_role_on_many_queues_becomes_one_on_the_account() {
        for count in [MAX_SCOPES_OF_A_ROLE + 1, MAX_SCOPES + 1] {
            let calls = (0..count).map(|n| format!("CreateQueue test-{n}")).collect_vec();
            let calls = calls.iter().map(String::as_str).chain(["PutMessage jobs"]);
            assert_eq!(least(calls), ["Contributor"]);
        }
    }
}
