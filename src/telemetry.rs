use tabwarden_config::Settings;
use tabwarden_dashboards::{Telemetry, TelemetryOptions};
use tracing::level_filters::LevelFilter;

use crate::{cli::Places, terminal::say};

/// Call it once, before the engine starts, and drop it after the engine has stopped. `is_watched` says that a
/// dashboard will be served.
pub fn start(settings: &Settings, places: &Places, is_watched: bool) -> anyhow::Result<Telemetry> {
    Ok(Telemetry::start(TelemetryOptions {
        data_dir: settings.data_dir(),
        budget: settings.limits().trace_bytes,
        log: places.log.unwrap_or(LevelFilter::OFF),
        is_watched,
        say,
    })?)
}
