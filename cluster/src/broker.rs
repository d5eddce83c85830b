//! The connection to NATS, and the streams and the object store that it holds for us.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_nats::{
    Client, ConnectErrorKind, ConnectOptions,
    connection::State,
    jetstream::{
        self, Message,
        consumer::{AckPolicy, PullConsumer, pull},
        object_store::{self, ObjectStore},
        stream::{self, DiscardPolicy, RetentionPolicy},
    },
};
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use serde::{Serialize, de::DeserializeOwned};
use tabwarden_config::{Header, Settings};
use tabwarden_protocol::json::to_json;
use tokio::{
    fs::File,
    io::{AsyncRead, AsyncReadExt},
    time::{Instant, sleep, timeout},
};
use url::Url;

use crate::wire::{BEAT, Envelope, JOBS, OUTCOMES, Parcel};

const JOBS_STREAM: &str = "TABWARDEN_JOBS";
const OUTCOMES_STREAM: &str = "TABWARDEN_OUTCOMES";
const BUCKET: &str = "tabwarden";
/// What a dead submitter leaves behind goes after this long.
const KEPT: Duration = Duration::from_secs(24 * 3600);
const ACK_WAIT: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(3);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
const LARGEST_INLINE: usize = 256 << 10;
const LARGEST_JSON: u64 = 256 << 20;

#[derive(Clone)]
pub struct Broker {
    pub(crate) client: Client,
    /// Without credentials.
    pub(crate) address: String,
    context: jetstream::Context,
    objects: ObjectStore,
}

/// Refuses the settings whose values would have to cross the broker.
pub fn check_submitter(settings: &Settings) -> Result<()> {
    let sites = || settings.site.values();
    let refused = [
        ("--proxy", !settings.proxy.is_empty() || sites().any(|site| !site.proxy.is_empty())),
        ("--auth", !settings.auth.is_empty() || sites().any(|site| !site.auth.is_empty())),
        (
            "a --header with a credential",
            settings.header.iter().chain(sites().flat_map(|site| &site.header)).any(Header::sounds_secret),
        ),
    ];
    if let Some((setting, _)) = refused.iter().find(|(_, is_set)| *is_set) {
        bail!("credentials never cross the broker, so give {setting} to each worker instead");
    }
    ensure!(
        settings.setup.is_none(),
        "--setup would send its cookies through the broker; give each worker a --profile instead"
    );
    ensure!(
        settings.connect.is_none(),
        "--connect works in your own browser, and --nats on other machines; use one or the other"
    );
    Ok(())
}

async fn options(url: &Url, settings: &Settings) -> Result<ConnectOptions> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let options = ConnectOptions::new().name("tabwarden").connection_timeout(PATIENCE).request_timeout(Some(PATIENCE));
    let mut options = options
        .ping_interval(5 * BEAT)
        .reconnect_delay_callback(|tries| BEAT.min(Duration::from_millis(100) * tries.min(10) as u32));
    options = match (url.username(), url.password()) {
        ("", None) => options,
        (token, None) => options.token(decoded(token)),
        (user, Some(password)) => options.user_and_password(decoded(user), decoded(password)),
    };
    if let Some(file) = &settings.nats_creds {
        options = options
            .credentials_file(file)
            .await
            .with_context(|| format!("cannot use --nats-creds {}", file.display()))?;
    }
    if let Some(file) = &settings.nats_ca {
        options = options.add_root_certificates(file.clone()).require_tls(true);
    }
    Ok(options)
}

impl Broker {
    pub async fn connect(address: &str, settings: &Settings) -> Result<Self> {
        let whole = if address.contains("://") { address.to_owned() } else { format!("nats://{address}") };
        let url = Url::parse(&whole).ok().filter(|url| matches!(url.scheme(), "nats" | "tls") && url.has_host());
        let url = url.context("--nats takes an address such as nats://broker:4222 or tls://broker:4222")?;
        let address = format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPort]);
        // The broker may be starting at the same moment.
        let deadline = Instant::now() + PATIENCE;
        let client = loop {
            match options(&url, settings).await?.connect(&address).await {
                Ok(client) => break client,
                Err(error) if error.kind() == ConnectErrorKind::Io && Instant::now() < deadline => {
                    sleep(BEAT / 4).await
                }
                Err(error) => bail!(
                    "cannot connect to the NATS broker at {address}: {error}; check that `nats-server -js` runs there, and any credentials or --nats-ca"
                ),
            }
        };
        let mut context = jetstream::new(client.clone());
        context.set_timeout(PATIENCE);
        let objects = prepare(&context).await;
        let objects = objects.map_err(|error| refusal(&address, &error))?;
        Ok(Self { client, address, context, objects })
    }

    /// Where it listens, so that scripts can be kept from it.
    pub async fn sockets(&self) -> Vec<std::net::SocketAddr> {
        let url = Url::parse(&self.address).ok();
        let place = url.and_then(|url| Some(format!("{}:{}", url.host()?, url.port().unwrap_or(4222))));
        tokio::net::lookup_host(place.unwrap_or_default()).await.into_iter().flatten().collect()
    }

    pub(crate) fn refusal(&self, error: &anyhow::Error) -> anyhow::Error {
        refusal(&self.address, error)
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Without waiting for a broker that is away.
    pub(crate) async fn tell(&self, subject: String, message: &impl Serialize) {
        if self.is_connected() {
            let _ = timeout(BEAT, self.client.publish(subject, to_json(message).to_string().into())).await;
        }
    }

    /// Returns once the stream has stored it.
    pub(crate) async fn post(&self, subject: String, envelope: &Envelope) -> Result<()> {
        ensure!(self.is_connected(), "the broker is away");
        let posting =
            async { anyhow::Ok(self.context.publish(subject, to_json(envelope).to_string().into()).await?.await?) };
        timeout(2 * PATIENCE, posting).await?.map(drop)
    }

    /// The one that all workers share, or that of a submitter's outcomes. A broker that has lost the streams gets them anew.
    pub(crate) async fn consumer(&self, submitter: Option<&str>) -> Result<PullConsumer> {
        prepare(&self.context).await?;
        let name = submitter.unwrap_or("workers");
        let config = pull::Config {
            durable_name: Some(name.into()),
            filter_subject: submitter.map(|id| format!("{OUTCOMES}.{id}")).unwrap_or_default(),
            inactive_threshold: submitter.map_or(Duration::ZERO, |_| Duration::from_secs(600)),
            ack_policy: AckPolicy::Explicit,
            ack_wait: ACK_WAIT,
            max_ack_pending: 1_000_000,
            max_waiting: 10_000,
            ..Default::default()
        };
        let stream = self.context.get_stream(if submitter.is_some() { OUTCOMES_STREAM } else { JOBS_STREAM }).await?;
        match stream.get_or_create_consumer(name, config.clone()).await {
            Ok(consumer) => Ok(consumer),
            // With 0, the broker takes its own or the account's limit.
            Err(_) => Ok(stream.get_or_create_consumer(name, pull::Config { max_ack_pending: 0, ..config }).await?),
        }
    }

    /// Hands on up to `most` messages as they come, for one beat at most.
    pub(crate) async fn pull(&self, consumer: &PullConsumer, most: usize, mut take: impl FnMut(Message)) -> Result<()> {
        ensure!(self.is_connected(), "the broker is away");
        let pulling = async {
            let mut messages = consumer.batch().max_messages(most).expires(BEAT).messages().await?;
            while let Some(message) = messages.next().await {
                take(message.map_err(|error| anyhow!(error))?);
            }
            Ok(())
        };
        timeout(BEAT + PATIENCE, pulling).await?
    }

    async fn store(&self, mut bytes: impl AsyncRead + Unpin + Send) -> Result<String> {
        let name = format!("{:032x}", fastrand::u128(..));
        timeout(TRANSFER_TIMEOUT, self.objects.put(name.as_str(), &mut bytes)).await??;
        Ok(name)
    }

    pub(crate) async fn store_json(&self, value: &impl Serialize) -> Result<String> {
        self.store(to_json(value).get().as_bytes()).await
    }

    pub(crate) async fn store_file(&self, path: &Path) -> Result<String> {
        self.store(File::open(path).await.with_context(|| format!("cannot read {}", path.display()))?).await
    }

    async fn load(&self, name: &str, most: u64, to: &mut (impl tokio::io::AsyncWrite + Unpin)) -> Result<u64> {
        let mut object = timeout(PATIENCE, self.objects.get(name)).await??;
        let size = object.info().size as u64;
        ensure!(size <= most, "an object of {size} bytes is over the limit of {most}");
        // A broker that restarts in the middle would otherwise be waited for without end.
        let mut left = size;
        while left > 0 {
            let piece =
                timeout(10 * PATIENCE, tokio::io::copy(&mut (&mut object).take(left.min(1 << 20)), to)).await??;
            ensure!(piece > 0, "an object was cut short");
            left -= piece;
        }
        Ok(size)
    }

    pub(crate) async fn load_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let mut bytes = Vec::new();
        self.load(name, LARGEST_JSON, &mut bytes).await?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    /// Gives its size.
    pub(crate) async fn load_file(&self, name: &str, most: u64, path: &Path) -> Result<u64> {
        tokio::fs::create_dir_all(path.parent().unwrap_or(path)).await?;
        self.load(name, most, &mut File::create(path).await?).await
    }

    /// One that cannot be removed goes with its age.
    pub(crate) async fn discard(&self, name: &str) {
        let _ = timeout(PATIENCE, self.objects.delete(name)).await;
    }

    pub(crate) async fn pack(&self, value: &impl Serialize) -> Result<Parcel> {
        let json = to_json(value);
        let fits = json.get().len() < LARGEST_INLINE.min(self.client.server_info().max_payload / 2);
        Ok(if fits { Parcel::Inline(json) } else { Parcel::Stored(self.store(json.get().as_bytes()).await?) })
    }

    pub(crate) async fn unpack<T: DeserializeOwned>(&self, parcel: &Parcel) -> Result<T> {
        match parcel {
            Parcel::Inline(json) => Ok(serde_json::from_str(json.get())?),
            Parcel::Stored(name) => {
                let value = self.load_json(name).await?;
                self.discard(name).await;
                Ok(value)
            }
            Parcel::Refusal(why) => bail!("{why}"),
        }
    }
}

fn refusal(address: &str, error: &anyhow::Error) -> anyhow::Error {
    anyhow!(
        "cannot use JetStream at {address}: {error}; start the broker with `nats-server -js`, and give the account room \
         for three streams and a consumer for each process"
    )
}

/// The sizes of the streams of jobs, of outcomes and of objects. 0 is no limit, unless the account demands one.
async fn stream_sizes(context: &jetstream::Context) -> Result<[i64; 3]> {
    const WITH_NO_CEILING: i64 = 16 << 30;
    // The client's own type for this reply does not fit older brokers'.
    let account: serde_json::Value = context.request("INFO", &()).await?;
    let limits = account.pointer("/tiers/R1/limits").unwrap_or(&account["limits"]);
    if limits["max_bytes_required"] != true {
        return Ok([0; 3]);
    }
    let [all, each] = ["max_storage", "storage_max_stream_bytes"]
        .map(|name| limits[name].as_i64().filter(|bytes| *bytes > 0).unwrap_or(WITH_NO_CEILING));
    Ok([all / 16, all / 16, all / 4].map(|bytes| bytes.min(each)))
}

/// What is there already is left as it is, so that an operator may make it with replicas or limits of their own.
async fn prepare(context: &jetstream::Context) -> Result<ObjectStore> {
    let [of_jobs, of_outcomes, of_objects] = stream_sizes(context).await?;
    let streams = [(JOBS_STREAM, JOBS.to_owned(), of_jobs), (OUTCOMES_STREAM, format!("{OUTCOMES}.*"), of_outcomes)];
    for (name, subject, max_bytes) in streams {
        let config = stream::Config {
            name: name.into(),
            subjects: vec![subject],
            retention: RetentionPolicy::WorkQueue,
            // A full stream refuses, and does not drop what it has accepted.
            discard: DiscardPolicy::New,
            max_age: KEPT,
            max_bytes,
            ..Default::default()
        };
        context.get_or_create_stream(config).await?;
    }
    match context.get_object_store(BUCKET).await {
        Ok(objects) => Ok(objects),
        Err(_) => {
            let config = object_store::Config {
                bucket: BUCKET.into(),
                max_age: KEPT,
                max_bytes: of_objects,
                ..Default::default()
            };
            Ok(context.create_object_store(config).await?)
        }
    }
}
