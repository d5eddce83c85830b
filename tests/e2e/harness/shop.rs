//! A site whose rows a test changes, and a receiver of notices.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Reply, Request, Site, until};

pub struct Shop {
    pub site: Site,
    shelves: Arc<Mutex<Value>>,
}

impl Shop {
    pub const READ: &str = "return JSON.parse((await sys.fetch({ url: input.url })).text)";

    /// `/a` gives `shelves["a"]`, or a 500 if that is null.
    pub fn new(shelves: Value) -> Self {
        let shelves = Arc::new(Mutex::new(shelves));
        let shown = shelves.clone();
        let site = Site::new(move |request| match &shown.lock().unwrap()[&request.path[1..]] {
            Value::Null => Reply::text("down").status(500),
            rows => Reply::new("application/json", rows.to_string()),
        });
        Self { site, shelves }
    }

    pub fn set(&self, shelf: &str, rows: Value) {
        self.shelves.lock().unwrap()[shelf] = rows;
    }

    pub fn priced(prices: &[(&str, &str)]) -> Value {
        prices.iter().map(|(sku, price)| json!({ "sku": sku, "price": price })).collect()
    }
}

pub struct Receiver {
    pub site: Site,
    /// How many more requests it answers with 503.
    failures: Arc<Mutex<usize>>,
    taken: Arc<Mutex<Vec<Request>>>,
}

impl Receiver {
    pub fn failing(times: usize) -> Self {
        let (failures, taken) = (Arc::new(Mutex::new(times)), Arc::<Mutex<Vec<Request>>>::default());
        let (left, kept) = (failures.clone(), taken.clone());
        let site = Site::at("127.0.0.2", move |request| {
            let mut left = left.lock().unwrap();
            if *left > 0 {
                *left -= 1;
                return Reply::text("").status(503);
            }
            kept.lock().unwrap().push(request.clone());
            Reply::text("")
        });
        Self { site, failures, taken }
    }

    pub fn url(&self) -> String {
        self.site.url("/hook/its-password")
    }

    pub fn recover(&self) {
        *self.failures.lock().unwrap() = 0;
    }

    /// The bodies of the first `count` notices that it takes, each id once.
    pub fn notices(&self, count: usize) -> Vec<Value> {
        let mut distinct = Vec::new();
        until("the notices", || {
            distinct = self.taken.lock().unwrap().clone();
            distinct.dedup_by(|one, other| one.header("webhook-id") == other.header("webhook-id"));
            distinct.len() >= count
        });
        distinct.iter().map(|request| serde_json::from_slice(&request.body).unwrap()).collect()
    }
}
