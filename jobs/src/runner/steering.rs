//! What a run is driven with, and the way to give it orders while it lasts.

use std::sync::Arc;

use tabwarden_protocol::{Executor, Input};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Healer, Turn};
use crate::{Error, Result};

pub(super) const WAITING_ORDERS: usize = 256;

pub struct Steering {
    pub executor: Arc<dyn Executor>,
    pub interrupt: CancellationToken,
    /// Its place among other runs, if it shares the executor with any.
    pub turn: Option<Turn>,
    pub healer: Option<Arc<dyn Healer>>,
    /// With no job left, it goes on waiting for orders as long as there is a [`Helm`].
    pub awaits_orders: bool,
    pub(super) orders: mpsc::Receiver<Order>,
}

impl Steering {
    pub fn new(executor: Arc<dyn Executor>, interrupt: CancellationToken) -> (Self, Helm) {
        let (helm, orders) = mpsc::channel(WAITING_ORDERS);
        (Self { executor, interrupt, turn: None, healer: None, awaits_orders: false, orders }, Helm(helm))
    }
}

pub(super) struct Order {
    pub wish: Wish,
    pub reply: oneshot::Sender<Result<u64>>,
}

pub(super) enum Wish {
    Add { input: Input, trace_parent: Option<String> },
    Cancel(Option<u64>),
    RetryFailed,
}

/// Each order is stored by the time that it is answered.
#[derive(Clone)]
pub struct Helm(mpsc::Sender<Order>);

impl Helm {
    /// Gives the new job's index.
    pub async fn add(&self, input: Input, trace_parent: Option<String>) -> Result<u64> {
        self.order(Wish::Add { input, trace_parent }).await
    }

    /// Cancels one job or all, and gives the number that had not ended.
    pub async fn cancel(&self, index: Option<u64>) -> Result<u64> {
        self.order(Wish::Cancel(index)).await
    }

    /// Gives the number of jobs that are queued again.
    pub async fn retry_failed(&self) -> Result<u64> {
        self.order(Wish::RetryFailed).await
    }

    pub fn is_the_only_one(&self) -> bool {
        self.0.strong_count() == 1
    }

    async fn order(&self, wish: Wish) -> Result<u64> {
        let (reply, answer) = oneshot::channel();
        self.0.send(Order { wish, reply }).await.map_err(|_| Error::Stopped)?;
        answer.await.map_err(|_| Error::Stopped)?
    }
}
