//! Prepares a page, and each of its frames in another process, before it runs anything.

use crate::PageStatus;
use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        emulation::{
            ScreenOrientation, ScreenOrientationType, SetDeviceMetricsOverrideParams, SetFocusEmulationEnabledParams,
            SetLocaleOverrideParams, SetScriptExecutionDisabledParams, SetTimezoneOverrideParams,
            SetTouchEmulationEnabledParams, SetUserAgentOverrideParams,
        },
        network, page,
        security::SetIgnoreCertificateErrorsParams,
    },
    js_protocol::runtime::{self, RunIfWaitingForDebuggerParams},
};
use serde::Deserialize;
use tabwarden_protocol::{Cause, Code, Fault, Viewport};

use super::{Setup, State, events::FrameInfo};
use crate::{
    cdp_browser::auto_attach,
    transport::{Reply, Session},
};

/// The replies to a session's set-up, each with the option that is at fault if the browser refuses it.
type SetUp = Vec<(Reply, Option<&'static str>)>;

impl Setup<'_> {
    /// Sets the page up, once, and lets it run. The commands are sent before this returns.
    pub fn start(self) -> impl Future<Output = Result<(), Fault>> + use<> {
        let mut state = self.page.state();
        let first = !std::mem::replace(&mut state.started, true);
        let replies = if first { self.set_up(&mut state, &self.page.0.session) } else { Vec::new() };
        let in_use_before = first && state.frames.by_number(0).is_ok_and(|main| main.url != "about:blank");
        let page = self.page.clone();
        async move {
            for (reply, option) in replies {
                match (reply.await, option) {
                    (Err(fault), Some(option)) if fault.code == Code::CDP_FAILED => {
                        let message = format!("the browser refused {option} ({fault}); correct it");
                        return Err(Fault::bad_input(message).caused_by(Cause::Fatal));
                    }
                    (Err(fault), _) if fault.code != Code::CDP_FAILED => return Err(fault),
                    _ => {}
                }
            }
            if in_use_before {
                page.setup().learn_frames(&page.0.session).await;
            }
            Ok(())
        }
    }

    pub(crate) async fn start_offline(self) -> Result<(), Fault> {
        self.page.state().offline = true;
        self.page.0.session.send(network::SetBypassServiceWorkerParams::new(true));
        self.start().await
    }

    pub(super) fn set_up(self, state: &mut State, session: &Session) -> SetUp {
        let options = &self.page.0.context.options;
        let emulation = &options.emulation;
        let features = &emulation.features;
        let is_device = features.is_mobile || features.device_scale_factor.is_some() || features.screen.is_some();
        // The user's own service workers are left alone.
        let attached: &[_] = match self.page.0.context.id {
            Some(_) => &["iframe", "worker", "worklet", super::SERVICE_WORKER],
            None => &["iframe", "worker", "worklet"],
        };
        let mut replies = vec![
            (session.send(page::EnableParams::default()), None),
            (session.send(page::SetLifecycleEventsEnabledParams::new(true)), None),
            (session.send(network::EnableParams::default()), None),
        ];
        if self.page.is_light() {
            // It takes the rest on its command line.
            replies.push((self.resize(emulation.viewport.unwrap_or(super::DEFAULT_VIEWPORT)), Some("--viewport")));
            replies.push((self.page.interception().intercept(state, session), None));
            state.apply_overrides_to(session);
            return replies;
        }
        // The renderer holds its workers too, whatever we ask for, so we must hear of them to let them go.
        replies.push((session.send(auto_attach(attached)), None));
        if *session == self.page.0.session {
            replies.push((session.send(SetFocusEmulationEnabledParams::new(true)), None));
            let viewport = emulation.viewport.or(is_device.then_some(super::DEFAULT_VIEWPORT));
            replies.extend(viewport.map(|viewport| (self.resize(viewport), Some("--viewport"))));
        }
        features.has_touch.then(|| session.send(SetTouchEmulationEnabledParams::new(true)));
        features.bypasses_csp.then(|| session.send(page::SetBypassCspParams::new(true)));
        (features.disables_scripts && !state.offline)
            .then(|| session.send(SetScriptExecutionDisabledParams::new(true)));
        if options.insecure {
            replies.push((session.send(SetIgnoreCertificateErrorsParams::new(true)), None));
        }
        if emulation.user_agent.is_some() || emulation.locale.is_some() {
            // An empty user agent leaves the browser's own.
            let user_agent = SetUserAgentOverrideParams::new(emulation.user_agent.clone().unwrap_or_default());
            let command = SetUserAgentOverrideParams { accept_language: emulation.locale.clone(), ..user_agent };
            replies.push((session.send(command), Some("--user-agent or --locale")));
        }
        // These two belong to the renderer process, and a second page in it is refused them.
        let first_in_process = *session == self.page.0.session && self.page.id().0 == options.tab_base + 1;
        if let Some(locale) = &emulation.locale {
            let reply = session.send(SetLocaleOverrideParams { locale: Some(locale.clone()) });
            replies.push((reply, first_in_process.then_some("--locale")));
        }
        if let Some(timezone) = &emulation.timezone {
            let reply = session.send(SetTimezoneOverrideParams::new(timezone));
            replies.push((reply, first_in_process.then_some("--timezone (an IANA name, such as Europe/Oslo)")));
        }
        if !self.page.interception().interception_patterns(state).is_empty() {
            replies.push((self.page.interception().intercept(state, session), None));
        }
        state.apply_overrides_to(session);
        session.send(RunIfWaitingForDebuggerParams {});
        replies
    }

    pub(super) fn resize(self, Viewport { width, height }: Viewport) -> Reply {
        let features = &self.page.0.context.options.emulation.features;
        let orientation = match width > height {
            true => ScreenOrientation::new(ScreenOrientationType::LandscapePrimary, 90),
            false => ScreenOrientation::new(ScreenOrientationType::PortraitPrimary, 0),
        };
        let scale = features.device_scale_factor.unwrap_or(1.0);
        self.page.0.session.send(SetDeviceMetricsOverrideParams {
            screen_width: features.screen.map(|screen| screen.width.into()),
            screen_height: features.screen.map(|screen| screen.height.into()),
            screen_orientation: features.is_mobile.then_some(orientation),
            ..SetDeviceMetricsOverrideParams::new(width, height, scale, features.is_mobile)
        })
    }

    /// Reads the frames that were there before we listened.
    pub(super) async fn learn_frames(self, session: &Session) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            frame_tree: Tree,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Tree {
            frame: FrameInfo,
            #[serde(default)]
            child_frames: Vec<Tree>,
        }

        let answer = session.send(page::GetFrameTreeParams {}).decode::<Answer>().await;
        let mut trees = Vec::from_iter(answer.map(|answer| answer.frame_tree));
        let mut state = self.page.state();
        while let Some(Tree { frame, child_frames }) = trees.pop() {
            if state.frames.by_id(&frame.id).is_none_or(|known| known.commits == 0) {
                state.describe(session, frame);
            }
            trees.extend(child_frames);
        }
    }
}

impl State {
    /// Reporting contexts has a cost in the renderer, so it starts when something first needs it.
    pub(super) fn enable_runtime(&mut self, session: &Session) {
        if !self.runtimes.contains(session) {
            self.runtimes.push(session.clone());
            session.send(runtime::EnableParams {});
        }
    }
}
