//! TLS for the supervisor's own fetch.

use std::{io, sync::Arc};

use rustls::{
    AlertDescription, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use tabwarden_config::Endpoint;
use tabwarden_protocol::{Code, Fault, Reason};
use tokio::{net::TcpStream, sync::OnceCell, time::timeout};
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::dial::DIAL_TIMEOUT;

pub(super) const HTTP2: &[u8] = b"h2";
const HTTP1: &[u8] = b"http/1.1";

/// The roots are read at the first HTTPS request, since many runs make none.
#[derive(Default)]
pub(crate) struct Tls {
    roots: OnceCell<Arc<RootCertStore>>,
}

impl Tls {
    #[cfg(test)]
    pub fn trusting(root: CertificateDer<'static>) -> Self {
        Self { roots: OnceCell::from(store_of(vec![root])) }
    }

    pub(super) async fn secure(
        &self,
        stream: TcpStream,
        endpoint: &Endpoint,
        insecure: bool,
    ) -> Result<TlsStream<TcpStream>, Fault> {
        self.handshake(stream, endpoint, insecure, &[HTTP2, HTTP1]).await
    }

    pub(crate) async fn secure_http1(
        &self,
        stream: TcpStream,
        endpoint: &Endpoint,
        insecure: bool,
    ) -> Result<TlsStream<TcpStream>, Fault> {
        self.handshake(stream, endpoint, insecure, &[HTTP1]).await
    }

    async fn handshake(
        &self,
        stream: TcpStream,
        endpoint: &Endpoint,
        insecure: bool,
        protocols: &[&[u8]],
    ) -> Result<TlsStream<TcpStream>, Fault> {
        let handshake = async {
            let name = match endpoint.address() {
                Some(address) => address.into(),
                None => ServerName::try_from(endpoint.host().to_string()).map_err(io::Error::other)?,
            };
            let connector = TlsConnector::from(Arc::new(self.config(insecure, protocols).await?));
            timeout(DIAL_TIMEOUT, connector.connect(name, stream)).await?
        };
        handshake.await.map_err(|error: io::Error| {
            let failed = |message| Fault::new(Code::FETCH_FAILED, message);
            match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(problem)) => failed(format!(
                    "the certificate of {endpoint} is not trusted ({problem}); name its authority's file in \
                     SSL_CERT_FILE, or accept any certificate with --insecure"
                ))
                .with_reason(Reason::Certificate),
                Some(
                    rustls::Error::PeerIncompatible(_)
                    | rustls::Error::AlertReceived(
                        AlertDescription::HandshakeFailure
                        | AlertDescription::InsufficientSecurity
                        | AlertDescription::ProtocolVersion,
                    ),
                ) => failed(format!(
                    "{endpoint} has no TLS version or cipher in common with sys.fetch ({error}); a browser knows \
                     older ones, so try `page`"
                ))
                .with_reason(Reason::TlsHandshake),
                _ => failed(format!("the TLS handshake with {endpoint} failed: {error}")).transient(),
            }
        })
    }

    async fn config(&self, insecure: bool, protocols: &[&[u8]]) -> io::Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(crypto());
        let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
        let builder = if insecure {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate))
        } else {
            let load = || tokio::task::spawn_blocking(|| store_of(rustls_native_certs::load_native_certs().certs));
            builder.with_root_certificates(self.roots.get_or_try_init(load).await?.clone())
        };
        let mut config = builder.with_no_client_auth();
        config.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
        // A resumed session would link one job, and its proxy's address, to another.
        config.resumption = rustls::client::Resumption::disabled();
        Ok(config)
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in a fraction of the time of aws-lc")]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

fn store_of(roots: Vec<CertificateDer<'static>>) -> Arc<RootCertStore> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots);
    Arc::new(store)
}

#[derive(Debug)]
struct AnyCertificate;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        crypto().signature_verification_algorithms.supported_schemes()
    }
}
