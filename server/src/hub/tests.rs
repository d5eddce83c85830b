use tabwarden_protocol::{Attempt, Code, Fault, Input, Outcome, Pending, SessionRef, SessionScope};
use tempfile::TempDir;

use super::*;
use crate::keys::Role;

/// Completes each attempt whose session is not lost, and keeps them all.
#[derive(Default)]
struct Recorder(Mutex<Vec<Attempt>>);

impl Executor for Recorder {
    fn execute(&self, attempt: Attempt, _: CancellationToken) -> Pending<'_, Outcome> {
        let is_lost = attempt.session.owner().is_some_and(SessionRef::is_lost);
        self.0.lock().push(attempt);
        Box::pin(
            async move { if is_lost { Fault::new(Code::SESSION_LOST, "gone").into() } else { Outcome::default() } },
        )
    }

    fn capacity(&self) -> usize {
        2
    }

    fn forget(&self, _: &str) {}
}

struct Server {
    hub: Arc<Hub>,
    attempts: Arc<Recorder>,
    _folder: TempDir,
}

impl Server {
    fn start(limits: serde_json::Value, setup: Option<Program>) -> Self {
        let (folder, attempts) = (tempfile::tempdir().unwrap(), Arc::<Recorder>::default());
        let settings = serde_json::json!({ "data_dir": folder.path(), "limits": limits, "locale": "de-DE" });
        let options = HubOptions {
            settings: serde_json::from_value(settings).unwrap(),
            secrets: Secrets::new(),
            setup: setup.map(Arc::new),
            executor: attempts.clone(),
            local: attempts.clone(),
            guest_exe: PathBuf::new(),
            egress: Egress::system(),
            gateway: Gateway::new(None, Egress::system(), Limits::default().page_bytes()),
            model: None,
            heals: false,
            reference: &[],
            say: |_| {},
        };
        Self { hub: Hub::start(options, mpsc::channel(1).1).unwrap(), attempts, _folder: folder }
    }

    async fn run(&self, key: &Key, session: &str) -> Result<Option<Code>> {
        Ok(self
            .hub
            .run_in_session(key, session, "return 1", Input::new(), None, Default::default())
            .await?
            .0
            .record
            .error_code)
    }

    fn last_session(&self) -> SessionRef {
        self.attempts.0.lock().last().unwrap().session.owner().unwrap().clone()
    }
}

fn user(name: &str) -> Key {
    Key { name: name.into(), role: Role::User, grants: Default::default() }
}

async fn expect_release(session: SessionRef) {
    timeout(Duration::from_secs(60), session.released()).await.unwrap();
}

#[tokio::test]
async fn a_session_is_its_keys_alone_and_is_released_when_it_is_closed() {
    let (server, ada) = (Server::start(serde_json::json!({}), None), user("ada"));
    let id = server.hub.open_session(&ada, Settings::default(), None).unwrap();
    assert_eq!(server.run(&user("bo"), &id).await.unwrap_err().status, 404);
    server.run(&ada, &id).await.unwrap();
    let first = server.last_session();
    server.run(&ada, &id).await.unwrap();
    assert_eq!(server.last_session(), first);
    server.hub.close_session(&ada, &id).await.unwrap();
    expect_release(first).await;
}

#[tokio::test]
async fn an_idle_session_is_released() {
    let (server, ada) = (Server::start(serde_json::json!({ "session_idle_ms": "1" }), None), user("ada"));
    let id = server.hub.open_session(&ada, Settings::default(), None).unwrap();
    expect_release(server.hub.sessions.find(&id).unwrap().0).await;
    assert_eq!(server.run(&ada, &id).await.unwrap_err().status, 404);
}

#[tokio::test]
async fn a_label_names_a_new_session_once_its_caller_has_heard_of_the_loss() {
    let (server, ada) = (Server::start(serde_json::json!({}), None), user("ada"));
    let run = async || server.run(&ada, &server.hub.open_session(&ada, Settings::default(), Some("shop"))?).await;
    assert_eq!(run().await.unwrap(), None);
    server.last_session().report_loss();
    assert_eq!(run().await.unwrap(), Some(Code::SESSION_LOST));
    assert_eq!(run().await.unwrap(), None);
}

#[tokio::test]
async fn the_setup_script_runs_once_and_with_the_servers_own_settings() {
    let (server, ada) = (Server::start(serde_json::json!({}), Some(Program::script("in.js", "1"))), user("ada"));
    for _ in 0..2 {
        let asked = Settings { locale: Some("fr-FR".into()), ..Settings::default() };
        server.run(&ada, &server.hub.open_session(&ada, asked, None).unwrap()).await.unwrap();
    }
    let attempts = server.attempts.0.lock();
    let brief =
        attempts.iter().map(|it| (it.session == SessionScope::Fresh, it.plan.emulation.locale.as_deref().unwrap()));
    assert_eq!(Vec::from_iter(brief), [(true, "de-DE"), (false, "fr-FR"), (false, "fr-FR")]);
}
