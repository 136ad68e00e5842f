//! A fault rule as it is written, and the checks on it.

use std::{borrow::Cow, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    accounts::findings::{Cases, FindingKind, Findings},
    azure::{Operation, ServiceKind},
    text::Span,
};

pub(super) const MAX_RULES: usize = 100;
/// Longer than any SDK waits for an answer.
const MAX_DELAY: Duration = Duration::from_mins(10);
const MAX_GLOB_BYTES: usize = 128;
/// Azure's scale target for one queue.
const DEFAULT_RATE: u32 = 2000;

/// An error that Azure answers with when it is overloaded or at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FaultCode {
    /// Status 503.
    ServerBusy,
    /// Status 500.
    OperationTimedOut,
    /// Status 500.
    InternalError,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EffectName {
    Error,
    Delay,
    Disconnect,
    DropReply,
    Throttle,
    Duplicate,
    Reorder,
    ShortPage,
}

/// A rule as it is written in JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub(super) effect: EffectName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) operation: Option<Operation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) container: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) table: Option<String>,
    /// Queue, unless this or another field says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) service: Option<ServiceKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) code: Option<FaultCode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) delay: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rate: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) times: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) probability: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) seed: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadRule {
    #[error("{0}: {1}")]
    Field(&'static str, Cow<'static, str>),
    #[error("the account already has {MAX_RULES} fault rules, which is the limit")]
    TooMany,
}

impl Rule {
    pub(super) fn service(&self) -> ServiceKind {
        self.service.unwrap_or(ServiceKind::Queue)
    }

    /// The patterns that it gives for the names of each service's resources.
    fn patterns(&self) -> impl Iterator<Item = (ServiceKind, &str)> {
        let fields = [&self.queue, &self.container, &self.table];
        ServiceKind::ALL
            .into_iter()
            .zip(fields)
            .filter_map(|(service, pattern)| Some((service, pattern.as_deref()?)))
    }

    /// In lower case, as the names of tables are matched.
    pub(super) fn pattern(&self) -> Option<String> {
        self.patterns().next().map(|(_, pattern)| pattern.to_ascii_lowercase())
    }

    fn check_pattern(&self, of: ServiceKind, pattern: &str) -> Result<(), BadRule> {
        let is_allowed = |byte| match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'*' | b'?' => true,
            b'-' => of != ServiceKind::Table,
            b'$' => of == ServiceKind::Blob,
            b'A'..=b'Z' => of == ServiceKind::Table,
            _ => false,
        };
        let noun = of.resource_noun();
        let problem =
            if !(1..=MAX_GLOB_BYTES).contains(&pattern.len()) || !pattern.bytes().all(is_allowed) {
                format!("must be a {noun} name, in which * and ? are wildcards")
            } else if self.operation.is_some_and(Operation::is_on_account) {
                format!("this operation is on the account, not on a {noun}")
            } else if of != self.service() {
                format!("this rule is for {}s", self.service().resource_noun())
            } else {
                return Ok(());
            };
        Err(BadRule::Field(noun, problem.into()))
    }

    pub(super) fn report_unused(&self, findings: &mut Findings) {
        let (kind, queue) = (FindingKind::UnusedFault, self.queue.as_deref());
        findings.raise(&Cases { kind, queue, count: 1, ids: &[] }, || {
            let rule = serde_json::to_string(self).expect("our types make JSON");
            format!("The fault rule {rule} never fired, so the test proved nothing about it.")
        });
    }

    /// Refuses a rule that could never fire as written, and fills in the defaults.
    pub(crate) fn complete(mut self) -> Result<Self, BadRule> {
        use EffectName as Is;
        let effect = self.effect;
        let on_delivery = matches!(effect, Is::Duplicate | Is::Reorder);
        let implied = self.operation.and_then(Operation::service);
        let implied = implied.or(self.patterns().last().map(|(service, _)| service));
        let implied = implied.or((effect == Is::ShortPage).then_some(ServiceKind::Table));
        self.service = self.service.or(implied.filter(|&service| service != ServiceKind::Queue));
        let service = self.service();
        let is_query =
            |operation| matches!(operation, Operation::QueryEntities | Operation::QueryTables);
        let faults = [
            (
                self.code.is_some() && effect != Is::Error,
                "code",
                "only the effect \"error\" takes it",
            ),
            (
                self.rate.is_some() && effect != Is::Throttle,
                "rate",
                "only the effect \"throttle\" takes it",
            ),
            (
                self.delay.is_some() && effect != Is::Delay,
                "delay",
                "only the effect \"delay\" takes it",
            ),
            (
                self.delay.is_none() && effect == Is::Delay,
                "delay",
                "the effect \"delay\" needs one, such as \"2s\"",
            ),
            (self.delay.is_some_and(|delay| delay.0 > MAX_DELAY), "delay", "the limit is 10m"),
            (self.rate == Some(0), "rate", "must be at least 1"),
            (self.times == Some(0), "times", "must be at least 1"),
            (
                self.probability.is_some_and(|p| !(0.0..=1.0).contains(&p)),
                "probability",
                "must be 0 to 1",
            ),
            (
                self.operation.and_then(Operation::service).is_some_and(|own| own != service),
                "service",
                "it has no such operation",
            ),
            (
                on_delivery && service != ServiceKind::Queue,
                "effect",
                "it works only on GetMessages",
            ),
            (
                effect == Is::ShortPage
                    && !(service == ServiceKind::Table && self.operation.is_none_or(is_query)),
                "effect",
                "it works only on QueryEntities and QueryTables",
            ),
            (
                on_delivery && self.operation.is_some_and(|op| op != Operation::GetMessages),
                "operation",
                "this effect works only on GetMessages",
            ),
        ];
        self.patterns().try_for_each(|(of, pattern)| self.check_pattern(of, pattern))?;
        if let Some((_, field, problem)) = faults.into_iter().find(|fault| fault.0) {
            return Err(BadRule::Field(field, problem.into()));
        }
        self.code = self.code.or((effect == Is::Error).then_some(FaultCode::ServerBusy));
        self.rate = self.rate.or((effect == Is::Throttle).then_some(DEFAULT_RATE));
        self.operation = self.operation.or(on_delivery.then_some(Operation::GetMessages));
        Ok(self)
    }
}
