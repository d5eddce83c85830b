//! Having a run's script repaired while it runs, once for each kind of failure.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use tabwarden_protocol::{Attempt, Cause, Code, Evidence, Fault, Outcome, Pending, Plan, Program, json::Json};

use super::RunContext;
use crate::Masker;

const MOST_KINDS: usize = 5;
const KEPT_SUCCESSES: usize = 3;

/// Failures that another script might not have.
const CURABLE: [Code; 11] = [
    Code::ELEMENT_NOT_FOUND,
    Code::ELEMENT_NOT_INPUTTABLE,
    Code::EVAL_FAILED,
    Code::EXPECT_FAILED,
    Code::POLL_EXHAUSTED,
    Code::REQUIRED_OUTPUT_MISSING,
    Code::SCRIPT_ERROR,
    Code::SCRIPT_TIMEOUT,
    Code::STEP_FAILED,
    Code::STRICT_MODE_VIOLATION,
    Code::WAIT_TIMEOUT,
];

/// A failure, with what it takes to try a repair. Nothing in it is masked.
pub struct RepairRequest {
    pub attempt: Attempt,
    pub fault: Fault,
    pub evidence: Option<Arc<Evidence>>,
    /// Attempts that completed, with their results. A repair must not break them.
    pub passed: Vec<(Attempt, Option<Json>)>,
    pub required: Vec<String>,
    pub masker: Arc<Masker>,
}

pub trait Healer: Send + Sync {
    /// A program that has been shown to work, if one was found.
    fn heal(&self, request: RepairRequest) -> Pending<'_, Option<Arc<Program>>>;
}

/// A code, and the place in the script.
type FailureKind = (Code, Option<Box<str>>);

pub(super) struct Healing {
    healer: Arc<dyn Healer>,
    plan: Mutex<Arc<Plan>>,
    passed: Mutex<VecDeque<(Attempt, Option<Json>)>>,
    /// Locked during a repair, so that jobs which fail together wait for one.
    tried: tokio::sync::Mutex<Vec<FailureKind>>,
}

impl Healing {
    pub fn new(healer: Arc<dyn Healer>, plan: Arc<Plan>) -> Self {
        Self { healer, plan: Mutex::new(plan), passed: Mutex::default(), tried: Default::default() }
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.plan.lock().clone()
    }

    /// Says whether the job should run again, with a newer script.
    pub async fn review(&self, run: &RunContext, attempt: Attempt, outcome: &Outcome) -> bool {
        let Some(fault) = run.fault_of(outcome) else {
            let mut passed = self.passed.lock();
            passed.push_front((attempt, outcome.result.clone()));
            passed.truncate(KEPT_SUCCESSES);
            return false;
        };
        if fault.cause != Cause::Permanent || !CURABLE.contains(&fault.code) {
            return false;
        }
        let mut tried = self.tried.lock().await;
        if !Arc::ptr_eq(&self.plan(), &attempt.plan) {
            return true;
        }
        let kind = (fault.code.clone(), fault.location.clone());
        if tried.contains(&kind) || tried.len() == MOST_KINDS {
            return false;
        }
        tried.push(kind);
        let request = RepairRequest {
            attempt,
            fault,
            evidence: outcome.evidence.clone(),
            passed: self.passed.lock().iter().cloned().collect(),
            required: run.batch.spec.settings.require.clone(),
            masker: run.batch.env.message_masker.clone(),
        };
        let Some(program) = self.healer.heal(request).await else { return false };
        // Guest processes hold the program of the plan whose id they were started for.
        let id = format!("{}-healed-{}", run.plan.id, tried.len());
        let healed = Arc::new(Plan { id, program, ..Plan::clone(&run.plan) });
        let replaced = std::mem::replace(&mut *self.plan.lock(), healed);
        run.executor.forget(&replaced.id);
        true
    }
}
