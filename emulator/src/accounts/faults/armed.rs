//! An account's fault rules: which requests they match, and when they fire.

use std::{
    collections::{HashMap, VecDeque},
    ops::RangeInclusive,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use serde::Serialize;
use wildmatch::WildMatch;

use super::{
    Effect, FaultPlan, Fired, ServiceEffect,
    chaos::Dice,
    hindrances::Hindrances,
    rule::{BadRule, EffectName, FaultCode, MAX_RULES, Rule},
};
use crate::{
    accounts::findings::Findings,
    azure::{Code, ResourceName, Target, Timestamp},
    world::clock::Clock,
};

/// How many removed rules can still be asked how often they fired.
const MAX_REMOVED: usize = 1000;

#[derive(Clone, Serialize)]
pub(crate) struct Listed {
    pub(crate) id: u64,
    #[serde(flatten)]
    rule: Rule,
    pub(crate) fired: u64,
    /// False once it has fired `times` times, or is removed.
    active: bool,
    /// Whether it makes a finding if it never fires.
    #[serde(skip)]
    must_fire: bool,
}

struct Armed {
    listed: Listed,
    /// Its place in the plan, if it comes from there.
    planned: Option<usize>,
    glob: Option<WildMatch>,
    random: fastrand::Rng,
    /// For `throttle`: when the current second began, and each resource's requests in it.
    second: Option<Duration>,
    requests: HashMap<Option<ResourceName>, u32>,
}

impl Armed {
    fn fire(
        &mut self,
        target: &Target,
        clock: &dyn Clock,
        would_show: &impl Fn(EffectName) -> bool,
    ) -> Option<Effect> {
        let Listed { rule, fired, active, .. } = &mut self.listed;
        let matches = *active
            && rule.service() == target.service
            && rule.operation.is_none_or(|only| Some(only) == target.operation)
            && self
                .glob
                .as_ref()
                .is_none_or(|glob| target.resource.as_ref().is_some_and(|name| glob.matches(name)));
        if !matches {
            return None;
        }
        let effect = match rule.effect {
            EffectName::Error => Effect::Fail(match rule.code? {
                FaultCode::ServerBusy => Code::ServerBusy,
                FaultCode::OperationTimedOut => Code::OperationTimedOut,
                FaultCode::InternalError => Code::InternalError,
            }),
            EffectName::Delay => Effect::Delay(rule.delay?.0),
            EffectName::Disconnect => Effect::Disconnect,
            EffectName::DropReply => Effect::DropReply,
            EffectName::Throttle => {
                let now = clock.uptime();
                if self.second.is_none_or(|start| now >= start + Duration::from_secs(1)) {
                    self.second = Some(now);
                    self.requests.clear();
                }
                let count = self.requests.entry(target.resource.clone()).or_default();
                *count += 1;
                (*count > rule.rate?).then_some(Effect::Fail(Code::Throttled))?
            }
            EffectName::Duplicate | EffectName::Reorder | EffectName::ShortPage
                if !would_show(rule.effect) =>
            {
                return None;
            }
            EffectName::Duplicate => Effect::InService(ServiceEffect::Duplicate),
            EffectName::ShortPage => {
                Effect::InService(ServiceEffect::ShortPage { seed: self.random.u64(..) })
            }
            EffectName::Reorder => {
                Effect::InService(ServiceEffect::Reorder { seed: self.random.u64(..) })
            }
        };
        if rule.probability.is_some_and(|probability| self.random.f64() >= probability) {
            return None;
        }
        *fired += 1;
        *active = rule.times != Some(*fired);
        Some(effect)
    }
}

/// One account's faults.
pub(crate) struct Faults {
    plan: Arc<FaultPlan>,
    armed: Mutex<ArmedRules>,
    /// Locked after a queue, which `armed` is locked before.
    hindrances: Mutex<Hindrances>,
}

#[derive(Default)]
struct ArmedRules {
    rules: Vec<Armed>,
    removed: VecDeque<Listed>,
    last_id: u64,
    dice: Option<Dice>,
}

impl ArmedRules {
    fn arm(&mut self, rule: Rule, planned: Option<usize>) -> Listed {
        self.last_id += 1;
        let glob = rule.pattern().as_deref().map(WildMatch::new);
        let random = fastrand::Rng::with_seed(rule.seed.unwrap_or(0));
        // The plan answers for its own rules, which need fire in only one account.
        let listed =
            Listed { id: self.last_id, rule, fired: 0, active: true, must_fire: planned.is_none() };
        let (second, requests) = (None, HashMap::new());
        self.rules.push(Armed { listed: listed.clone(), planned, glob, random, second, requests });
        listed
    }

    /// Returns whether there was such a rule.
    fn remove(&mut self, is_it: impl Fn(&Listed) -> bool) -> bool {
        let before = self.rules.len();
        let gone = self.rules.extract_if(.., |armed| is_it(&armed.listed));
        self.removed.extend(gone.map(|armed| Listed { active: false, ..armed.listed }));
        self.removed.drain(..self.removed.len().saturating_sub(MAX_REMOVED));
        self.rules.len() < before
    }

    fn past_and_present(&mut self) -> impl Iterator<Item = &mut Listed> {
        self.removed.iter_mut().chain(self.rules.iter_mut().map(|armed| &mut armed.listed))
    }
}

impl Faults {
    pub(crate) fn new(plan: Arc<FaultPlan>) -> Self {
        let faults = Self { plan, armed: Mutex::default(), hindrances: Mutex::default() };
        faults.reset();
        faults
    }

    /// Goes back to the plan.
    pub(crate) fn reset(&self) {
        let mut armed = self.armed.lock();
        armed.remove(|_| true);
        for (index, (rule, _)) in self.plan.rules.iter().enumerate() {
            armed.arm(rule.clone(), Some(index));
        }
        armed.dice = self.plan.chaos.as_ref().map(|chaos| chaos.next_dice());
        *self.hindrances.lock() = Hindrances::default();
    }

    pub(crate) fn add(&self, rule: Rule) -> Result<Listed, BadRule> {
        let rule = rule.complete()?;
        let mut armed = self.armed.lock();
        if armed.rules.len() == MAX_RULES {
            let spent = armed.rules.iter().find(|armed| !armed.listed.active);
            let spent = spent.ok_or(BadRule::TooMany)?.listed.id;
            armed.remove(|listed| listed.id == spent);
        }
        Ok(armed.arm(rule, None))
    }

    pub(crate) fn list(&self) -> Vec<Listed> {
        self.armed.lock().rules.iter().map(|armed| armed.listed.clone()).collect()
    }

    /// Also finds a rule that was lately removed.
    pub(crate) fn get(&self, id: u64) -> Option<Listed> {
        self.armed.lock().past_and_present().find(|listed| listed.id == id).cloned()
    }

    /// Returns whether there was such a rule.
    pub(crate) fn remove(&self, id: u64) -> bool {
        self.armed.lock().remove(|listed| listed.id == id)
    }

    pub(crate) fn clear(&self) {
        self.armed.lock().remove(|_| true);
    }

    /// Removed rules count too, since tests tidy up.
    pub(crate) fn report_unused(&self, findings: &mut Findings) {
        let mut armed = self.armed.lock();
        let unused =
            armed.past_and_present().filter(|listed| listed.must_fire && listed.fired == 0);
        unused.for_each(|listed| listed.rule.report_unused(findings));
    }

    pub(crate) fn excuse_unused(&self) {
        self.armed.lock().past_and_present().for_each(|listed| listed.must_fire = false);
    }

    /// Fires the oldest rule that wants to, or else chaos. `would_show` tells whether the service has
    /// something for its own effects to act on, so that an idle poll uses no rule up.
    pub(crate) fn fire(
        &self,
        target: &Target,
        clock: &dyn Clock,
        would_show: impl Fn(EffectName) -> bool,
    ) -> Option<(Fired, Effect)> {
        let ArmedRules { rules, dice, .. } = &mut *self.armed.lock();
        let by_rule = rules.iter_mut().find_map(|armed| {
            let effect = armed.fire(target, clock, &would_show)?;
            if let Some(index) = armed.planned {
                self.plan.rules[index].1.store(true, Relaxed);
            }
            Some((Fired { id: armed.listed.id, effect: armed.listed.rule.effect }, effect))
        });
        by_rule.or_else(|| {
            let (name, effect) =
                dice.as_mut()?.throw(self.plan.chaos.as_ref()?, target.operation?, &would_show)?;
            Some((Fired { id: Fired::CHAOS, effect: name }, effect))
        })
    }

    /// Notes the account's time at which a fault held a client up.
    pub(crate) fn note_hindrance(&self, time: Timestamp, effect: Effect, target: &Target) {
        let delay = if let Effect::Delay(delay) = effect { delay } else { Duration::ZERO };
        self.hindrances.lock().add(time, delay, target);
    }

    /// Notes that the account's clock was moved on from `time`.
    pub(crate) fn note_advance(&self, time: Timestamp, span: Duration) {
        self.hindrances.lock().add_advance(time, span);
    }

    pub(crate) fn explain_lapse(&self, queue: &str, lease: &RangeInclusive<Timestamp>) -> bool {
        self.hindrances.lock().explain(queue, lease)
    }

    pub(crate) fn have_hindered(&self, during: &RangeInclusive<Timestamp>) -> bool {
        self.hindrances.lock().fall_in(during)
    }
}
