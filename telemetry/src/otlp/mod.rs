//! Export by the standard `OTEL_*` variables. It is on for a signal once that has an endpoint.

mod client;
mod spans;

use opentelemetry::KeyValue;
use opentelemetry_otlp::{ExporterBuildError, MetricExporter, Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;

pub use self::{
    client::Client,
    spans::{SpanExport, context_of, trace_parent},
};
use crate::{Error, Result};

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Where one signal goes.
pub struct Destination {
    protocol: Protocol,
    pub is_secure: bool,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub certificate: Option<String>,
}

impl Destination {
    /// `signal` is `TRACES` or `METRICS`.
    pub fn of(signal: &str) -> Result<Option<Self>> {
        let setting = |what: &str| {
            let names = [format!("OTEL_EXPORTER_OTLP_{signal}_{what}"), format!("OTEL_EXPORTER_OTLP_{what}")];
            names.into_iter().find_map(|name| Some((variable(&name)?.to_lowercase(), name)))
        };
        let exporters = variable(&format!("OTEL_{signal}_EXPORTER")).map(|names| names.to_lowercase());
        let is_chosen = exporters.map(|names| names.split(',').any(|name| name.trim() == "otlp"));
        let is_disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let endpoint = setting("ENDPOINT");
        if is_disabled || !is_chosen.unwrap_or(endpoint.is_some()) {
            return Ok(None);
        }
        let is_secure = match endpoint {
            Some((url, _)) if url.starts_with("https://") => true,
            Some((url, name)) if !url.starts_with("http://") => {
                return Err(Error::Refused(format!("{name} must be a whole URL, such as http://localhost:4318")));
            }
            _ => false,
        };
        let protocol = match setting("PROTOCOL") {
            Some((protocol, _)) if protocol == "http/json" => Protocol::HttpJson,
            Some((protocol, name)) if protocol != "http/protobuf" => {
                return Err(Error::Refused(format!(
                    "{name} is {protocol}; set it to http/protobuf or http/json, with the collector's HTTP port (4318)"
                )));
            }
            _ => Protocol::HttpBinary,
        };
        let certificate = setting("CERTIFICATE").and_then(|(_, name)| variable(&name));
        Ok(Some(Self { protocol, is_secure, certificate }))
    }

    pub fn metric_exporter(&self, client: Client) -> Result<MetricExporter> {
        MetricExporter::builder()
            .with_http()
            .with_protocol(self.protocol)
            .with_http_client(client)
            .build()
            .map_err(refused)
    }
}

fn refused(error: ExporterBuildError) -> Error {
    Error::Refused(format!("check the OTEL_EXPORTER_OTLP_* variables: {error}"))
}

/// What the variables say, over our own name, version and instance.
pub fn resource() -> Resource {
    let given = Resource::builder().build();
    let is_unnamed = |value: &opentelemetry::Value| value.as_str().starts_with("unknown_service");
    let given = given.iter().filter(|(_, value)| !is_unnamed(value));
    Resource::builder_empty()
        .with_service_name("tabwarden")
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_attribute(KeyValue::new("service.instance.id", format!("{:016x}", fastrand::u64(..))))
        .with_attributes(given.map(|(key, value)| KeyValue::new(key.clone(), value.clone())))
        .build()
}
