//! A run's server-sent events. A reader holds only a place in the run's ring of endings, however slow it is.

use std::{convert::Infallible, sync::Arc, time::Duration};

use actix_web::{
    HttpResponse, get,
    web::{Bytes, Data, Path, ReqData},
};
use serde_json::json;
use tabwarden_jobs::Run;
use tokio::{
    sync::broadcast::{Receiver, error::RecvError},
    time::{Instant, sleep_until, timeout_at},
};

use super::runs::view;
use crate::{Hub, hub::JobEnded, keys::Key, refusal::Result};

const BEAT: Duration = Duration::from_secs(1);

struct Reader {
    hub: Data<Hub>,
    run: Run,
    endings: Option<Receiver<Arc<JobEnded>>>,
    next_beat: Instant,
    is_over: bool,
}

impl Reader {
    /// The next event's name and data.
    async fn next(&mut self) -> Option<(&'static str, String)> {
        if self.is_over || self.hub.is_stopping() {
            return None;
        }
        match &mut self.endings {
            Some(_) if Instant::now() >= self.next_beat => {}
            Some(endings) => match timeout_at(self.next_beat, endings.recv()).await {
                Ok(Ok(ended)) => return Some(("job", ended.json.clone())),
                Ok(Err(RecvError::Lagged(missed))) => return Some(("lagged", json!({ "missed": missed }).to_string())),
                Ok(Err(RecvError::Closed)) => self.endings = None,
                Err(_) => {}
            },
            None => sleep_until(self.next_beat).await,
        }
        self.next_beat = Instant::now() + BEAT;
        self.endings = self.endings.take().or_else(|| self.hub.subscribe(&self.run.id));
        let state = view(&self.hub, self.run.clone()).await.ok()?;
        // While the run is open, the news of its last jobs may still be on its way.
        self.is_over = state.has_ended() && self.endings.is_none();
        Some((if self.is_over { "end" } else { "counts" }, json!(state).to_string()))
    }
}

/// Follow a run: `job` as each ends from now on, `counts` each second, `lagged` if some were missed, and `end`
#[utoipa::path(params(("id" = String, Path)), responses((status = 200, content_type = "text/event-stream")))]
#[get("/api/v1/runs/{id}/events")]
pub async fn follow_run(hub: Data<Hub>, key: ReqData<Key>, id: Path<String>) -> Result<HttpResponse> {
    let run = hub.run(&key, &id).await?;
    let reader = Reader { endings: hub.subscribe(&run.id), hub, run, next_beat: Instant::now(), is_over: false };
    let events = futures_util::stream::unfold(reader, async |mut reader| {
        let (name, data) = reader.next().await?;
        Some((Ok::<_, Infallible>(Bytes::from(format!("event: {name}\ndata: {data}\n\n"))), reader))
    });
    Ok(HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header(("x-accel-buffering", "no"))
        .streaming(events))
}
