//! The BrowserPool actor: which browser takes the next context, and when one retires. A retiring browser takes no
//! more, and ends once its last context has gone, so no job notices.

use std::{
    collections::{BTreeMap, HashMap, btree_map},
    sync::Arc,
    time::Duration,
};

use actix::{WeakAddr, prelude::*};
use tabwarden_config::{Limit, Limits};
use tabwarden_egress::Guard;
use tabwarden_protocol::{Fault, inspect::BrowserView};
use tokio::time::Instant;

use crate::{
    browser::{BrowserHandle, OpenContext},
    lightpanda::LightpandaUse,
};

const IDLE_LIFETIME: Duration = Duration::from_secs(60);

struct Entry {
    handle: BrowserHandle,
    /// `None` for Chromium.
    light: Option<LightpandaUse>,
    contexts: u64,
    uses: u64,
    bytes: Option<u64>,
    max_bytes: u64,
    /// A renderer does not say whose it is, so all contexts of a browser have one limit.
    page_bytes: u64,
    retiring: bool,
    last_used: Instant,
}

/// Starts the browser with this number, and this limit on its pages' memory.
pub type Launch = Box<dyn FnMut(u64, Limit, Option<LightpandaUse>) -> Result<BrowserHandle, Fault>>;

pub struct BrowserPool {
    launch: Launch,
    by_number: BTreeMap<u64, Entry>,
    last_number: u64,
}

#[derive(Message)]
#[rtype("Result<ContextPermit, Fault>")]
pub struct Admit {
    /// In a browser that no other context uses.
    pub alone: bool,
    /// In a Lightpanda, and not in a Chromium.
    pub light: Option<LightpandaUse>,
    pub limits: Arc<Limits>,
}

/// Room for one context in a browser, given back when it is dropped.
pub struct ContextPermit {
    /// Set if the browser has a guard of its own.
    pub guard: Option<Arc<Guard>>,
    pub browser: Recipient<OpenContext>,
    number: u64,
    pool: WeakAddr<BrowserPool>,
}

#[derive(Message)]
#[rtype("()")]
struct Returned(u64);

/// Ends the browsers that are done with, and gives the process ids of the others.
#[derive(Message)]
#[rtype("Vec<u32>")]
pub struct EndIdle;

/// The memory of browsers, by their process ids.
#[derive(Message)]
#[rtype("()")]
pub struct Measured(pub HashMap<u32, u64>);

#[derive(Message)]
#[rtype("Vec<BrowserView>")]
pub struct DescribeBrowsers;

#[derive(Message)]
#[rtype("()")]
pub struct EndAll;

/// Retires the browsers that serve this plan alone.
#[derive(Message)]
#[rtype("()")]
pub struct EndPlan(pub String);

impl Drop for ContextPermit {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.do_send(Returned(self.number));
        }
    }
}

impl BrowserPool {
    pub fn new(launch: Launch) -> Self {
        Self { launch, by_number: BTreeMap::new(), last_number: 0 }
    }
}

impl Actor for BrowserPool {
    type Context = Context<Self>;
}

impl Handler<Admit> for BrowserPool {
    type Result = Result<ContextPermit, Fault>;

    /// The oldest browser with room comes first, so that those started for a burst fall idle and end.
    fn handle(&mut self, Admit { alone, light, limits }: Admit, ctx: &mut Context<Self>) -> Self::Result {
        let has_room = |entry: &Entry| {
            let suits = match (&entry.light, &light) {
                (None, None) => entry.contexts < limits.browser_contexts,
                (Some(own), Some(asked)) => {
                    entry.contexts == 0 && own.plan_id == asked.plan_id && own.route == asked.route
                }
                _ => false,
            };
            suits && !entry.retiring && entry.page_bytes == limits.page_bytes && entry.handle.is_alive()
        };
        let found = self.by_number.iter().find(|(_, entry)| !alone && has_room(entry)).map(|(number, _)| *number);
        let number = found.unwrap_or_else(|| {
            self.last_number += 1;
            self.last_number
        });
        let entry = match self.by_number.entry(number) {
            btree_map::Entry::Occupied(known) => known.into_mut(),
            btree_map::Entry::Vacant(place) => place.insert(Entry {
                handle: (self.launch)(number, limits.page_bytes(), light.clone())?,
                light,
                page_bytes: limits.page_bytes,
                contexts: 0,
                uses: 0,
                bytes: None,
                max_bytes: limits.browser_bytes,
                retiring: alone,
                last_used: Instant::now(),
            }),
        };
        entry.contexts += 1;
        entry.uses += 1;
        entry.retiring |= entry.uses >= limits.browser_uses;
        let BrowserHandle { address, guard, .. } = &entry.handle;
        Ok(ContextPermit { guard: guard.clone(), browser: address.clone(), number, pool: ctx.address().downgrade() })
    }
}

impl Handler<Returned> for BrowserPool {
    type Result = ();

    fn handle(&mut self, Returned(number): Returned, _: &mut Context<Self>) {
        let Some(entry) = self.by_number.get_mut(&number) else { return };
        entry.contexts -= 1;
        entry.last_used = Instant::now();
        if entry.contexts == 0 && entry.retiring {
            self.by_number.remove(&number);
        }
    }
}

impl Handler<EndIdle> for BrowserPool {
    type Result = Vec<u32>;

    fn handle(&mut self, EndIdle: EndIdle, _: &mut Context<Self>) -> Vec<u32> {
        self.by_number.retain(|_, entry| {
            let lifetime = if entry.light.is_some() { IDLE_LIFETIME / 12 } else { IDLE_LIFETIME };
            let unwanted = entry.contexts == 0 && (entry.retiring || entry.last_used.elapsed() > lifetime);
            entry.handle.is_alive() && !unwanted
        });
        self.by_number.values().filter_map(|entry| entry.handle.process_id.get()).collect()
    }
}

impl Handler<Measured> for BrowserPool {
    type Result = ();

    fn handle(&mut self, Measured(bytes_by_process): Measured, _: &mut Context<Self>) {
        for entry in self.by_number.values_mut() {
            let bytes = entry.handle.process_id.get().and_then(|id| bytes_by_process.get(&id));
            entry.retiring |= bytes.is_some_and(|bytes| *bytes > entry.max_bytes);
            entry.bytes = bytes.copied().or(entry.bytes);
        }
    }
}

impl Handler<DescribeBrowsers> for BrowserPool {
    type Result = Vec<BrowserView>;

    fn handle(&mut self, DescribeBrowsers: DescribeBrowsers, _: &mut Context<Self>) -> Vec<BrowserView> {
        let view = |(&number, entry): (&u64, &Entry)| {
            let Entry { contexts, uses, bytes, retiring, .. } = *entry;
            BrowserView { number, process_id: entry.handle.process_id.get(), contexts, uses, bytes, retiring }
        };
        self.by_number.iter().map(view).collect()
    }
}

impl Handler<EndAll> for BrowserPool {
    type Result = ();

    fn handle(&mut self, EndAll: EndAll, _: &mut Context<Self>) {
        self.by_number.clear();
    }
}

impl Handler<EndPlan> for BrowserPool {
    type Result = ();

    fn handle(&mut self, EndPlan(id): EndPlan, _: &mut Context<Self>) {
        for entry in self.by_number.values_mut() {
            entry.retiring |= entry.light.as_ref().is_some_and(|light| light.plan_id == id);
        }
    }
}
