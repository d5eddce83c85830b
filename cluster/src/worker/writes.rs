//! A worker's write log. The submitter decides on retries, so it is the one that must know of a write.

use std::sync::Arc;

use tabwarden_jobs::Masker;
use tabwarden_protocol::{Cause, Code, Fault, Pending, WriteLog, json::to_json};
use tokio::time::{Instant, sleep};

use crate::{
    Broker,
    wire::{self, BEAT, SILENCE, WriteNote},
};

pub struct RemoteWrites {
    pub broker: Broker,
    pub submitter: String,
    pub number: u64,
    pub masker: Arc<Masker>,
}

impl WriteLog for RemoteWrites {
    fn store(&self, request: Option<String>) -> Pending<'_, Result<(), Fault>> {
        let note = WriteNote { number: self.number, request: request.map(|request| self.masker.text(request)) };
        Box::pin(async move {
            let deadline = Instant::now() + SILENCE;
            loop {
                let asked =
                    self.broker.client.request(wire::writes(&self.submitter), to_json(&note).to_string().into());
                match asked.await {
                    Ok(answer) if &*answer.payload == b"true" => return Ok(()),
                    Err(_) if Instant::now() < deadline => sleep(BEAT / 4).await,
                    _ => {
                        let message = "the submitter did not confirm its note of a write, so that was not sent";
                        return Err(Fault::new(Code::WORKER_LOST, message).caused_by(Cause::Lost));
                    }
                }
            }
        })
    }
}
