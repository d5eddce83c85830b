//! HTTP for the OTLP exporters, whose threads have no runtime of their own.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::TokioExecutor,
};
use opentelemetry_http::{HttpClient, HttpError};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use tabwarden_egress::crypto;
use tokio::{runtime::Handle, time::timeout};

use super::Destination;
use crate::{Error, Result};

const USUAL_TIMEOUT_MS: u64 = 10_000;
const MOST_REPLY_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Client {
    pool: legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    runtime: Handle,
    timeout: Duration,
    failures: Arc<AtomicU64>,
    say: fn(&str),
}

fn read_roots(file: &str) -> Result<RootCertStore> {
    let unusable =
        |why: &dyn fmt::Display| Error::Refused(format!("cannot use OTEL_EXPORTER_OTLP_CERTIFICATE ({file}): {why}"));
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_file_iter(file).map_err(|why| unusable(&why))?.flatten());
    if roots.is_empty() { Err(unusable(&"it holds no PEM certificate")) } else { Ok(roots) }
}

impl Client {
    pub fn new(runtime: Handle, to: &Destination, failures: Arc<AtomicU64>, say: fn(&str)) -> Result<Self> {
        let builder = HttpsConnectorBuilder::new();
        let builder = if to.is_secure && to.certificate.is_none() {
            builder.with_provider_and_native_roots(crypto())?
        } else {
            let roots = to.certificate.as_deref().filter(|_| to.is_secure).map(read_roots).transpose()?;
            let config = ClientConfig::builder_with_provider(crypto());
            let config = config.with_safe_default_protocol_versions().map_err(|why| Error::Refused(why.to_string()))?;
            builder.with_tls_config(
                config.with_root_certificates(roots.unwrap_or(RootCertStore::empty())).with_no_client_auth(),
            )
        };
        let pool = legacy::Client::builder(TokioExecutor::new()).build(builder.https_or_http().enable_http1().build());
        let millis = super::variable("OTEL_EXPORTER_OTLP_TIMEOUT").and_then(|millis| millis.parse().ok());
        Ok(Self { pool, runtime, timeout: Duration::from_millis(millis.unwrap_or(USUAL_TIMEOUT_MS)), failures, say })
    }

    async fn exchange(self, request: Request<Bytes>) -> std::result::Result<Response<Bytes>, HttpError> {
        let exchanging = async {
            let (head, body) = self.pool.request(request.map(Full::new)).await?.into_parts();
            Ok(Response::from_parts(head, Limited::new(body, MOST_REPLY_BYTES).collect().await?.to_bytes()))
        };
        timeout(self.timeout, exchanging).await?
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Client")
    }
}

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> std::result::Result<Response<Bytes>, HttpError> {
        let port = request.uri().port().map(|port| format!(":{port}")).unwrap_or_default();
        let place = format!("{}{port}{}", request.uri().host().unwrap_or_default(), request.uri().path());
        let answer = self.runtime.spawn(self.clone().exchange(request)).await?;
        let trouble = match &answer {
            Ok(response) if response.status().is_success() => return answer,
            Ok(response) => format!("it answered {}", response.status()),
            Err(error) => {
                let first: &dyn std::error::Error = &**error;
                std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string()
            }
        };
        if self.failures.fetch_add(1, Ordering::Relaxed) == 0 {
            (self.say)(&format!("note: cannot export to {place}: {trouble}; check OTEL_EXPORTER_OTLP_ENDPOINT"));
        }
        answer
    }
}
