//! A few connections to the store, used off the threads that answer requests.

use std::{path::PathBuf, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwarden_jobs::Store;
use tokio::{sync::Semaphore, task::spawn_blocking, time::timeout};

use crate::refusal::{Refusal, Result};

const QUICK_AT_ONCE: usize = 8;
const SLOW_AT_ONCE: usize = 3;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Stores {
    pub folder: PathBuf,
    idle: Arc<Mutex<Vec<Store>>>,
    quick: Arc<Semaphore>,
    slow: Arc<Semaphore>,
}

impl Stores {
    pub fn new(folder: PathBuf) -> Self {
        let (quick, slow) = (Semaphore::new(QUICK_AT_ONCE).into(), Semaphore::new(SLOW_AT_ONCE).into());
        Self { folder, idle: Arc::default(), quick, slow }
    }

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.lend(&self.quick, work).await
    }

    /// For work that grows with a run's size, which must not hold up the rest.
    pub async fn at_length<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.lend(&self.slow, work).await
    }

    async fn lend<T: Send + 'static>(
        &self,
        places: &Arc<Semaphore>,
        work: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let place = timeout(PATIENCE, places.clone().acquire_owned()).await;
        let place = place.map_err(|_| Refusal::new(429, "the store is busy with other requests; try again"))?;
        let (idle, folder) = (self.idle.clone(), self.folder.clone());
        let working = spawn_blocking(move || {
            let (_place, store) = (place, idle.lock().pop());
            let mut store = store.map_or_else(|| Store::open(&folder), Ok)?;
            let done = work(&mut store);
            idle.lock().push(store);
            done
        });
        working.await.map_err(|_| Refusal::new(500, "tabwarden panicked while using the store; please report it"))?
    }
}
