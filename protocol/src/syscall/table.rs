//! Every call that a guest can make. Each also takes `timeoutMs`, and a missing `tabId` means the default tab.

use super::{
    Syscall,
    describe::{Audience, Described, Param, Spec, calls, decode_params},
    traits::{
        Deadline::*,
        Effect::{self, *},
        Engines::{self, *},
        TabNeed::*,
        Traits,
    },
    types::*,
    unused,
};
use crate::{ContextFeatures, Cookie, Fault, Viewport, json::Json};

calls! {
/// The calls whose handlers are in the `actors` crate.
SupervisorCall {
    /// What this supervisor offers, and its size limits.
    Script "capabilities" => Capabilities {} -> "Capabilities",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// The tabs of this session.
    Script "tabs.list" => TabsList {} -> "Tab[]",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// One tab's URL, title and state.
    Script "tabs.current" => TabsCurrent {
        tab_id: Option<TabId>,
    } -> "Tab",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: Usual, effect: NoEffect, engines: Any, awaits: None,
            ignores: None,
        };

    /// A tab's frames. The main frame has id 0.
    Script "tabs.frames" => TabsFrames {
        tab_id: Option<TabId>,
    } -> "FrameInfo[]",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: Usual, effect: NoEffect, engines: Scripting, awaits: None,
            ignores: None,
        };

    /// Opens and leases a new tab, and resolves when its page is ready.
    Script "tabs.open" => TabsOpen {
        /// http, https or `about:blank` (the default).
        url: Option<String>,
        /// `false` leaves the active tab as it is.
        active: Option<bool>,
        /// Leave the tab open when this execution ends.
        keep: Option<bool>,
    } -> "Tab",
        |call| Traits {
            tab: None, deadline: OwnWait, effect: NoEffect, engines: Any,
            awaits: call.url.as_ref().map(|url| format!("{url:.200}")), ignores: None,
        };

    /// Loads a URL in a tab, and resolves when its page is ready.
    Script "tabs.navigate" => TabsNavigate {
        /// http, https or `about:blank`.
        url: String,
        tab_id: Option<TabId>,
    } -> "Tab",
        |call| Traits {
            tab: Replace.of(call.tab_id), deadline: OwnWait, effect: NoEffect, engines: Any,
            awaits: Some(format!("{:.200}", call.url)), ignores: None,
        };

    /// Reloads a tab, and resolves when its page is ready.
    Script "tabs.reload" => TabsReload {
        tab_id: Option<TabId>,
        bypass_cache: Option<bool>,
    } -> "Tab",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: OwnWait, effect: NoEffect, engines: Any, awaits: None,
            ignores: None,
        };

    /// Makes a tab the active one.
    Script "tabs.focus" => TabsFocus {
        tab_id: Option<TabId>,
    } -> "Tab",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: Usual, effect: NoEffect, engines: Any, awaits: None,
            ignores: None,
        };

    /// Closes a tab.
    Script "tabs.close" => TabsClose {
        tab_id: Option<TabId>,
    } -> "{ closed: number }",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: Usual, effect: NoEffect, engines: Any, awaits: None,
            ignores: None,
        };

    /// Leases a tab, queueing behind the execution that holds it.
    Script "tabs.acquire" => TabsAcquire {
        tab_id: Option<TabId>,
    } -> "Tab",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: OwnWait, effect: NoEffect, engines: Any,
            awaits: Some("another execution to release the tab".into()), ignores: None,
        };

    /// Gives up a tab's lease, and cancels this execution's calls on it.
    Script "tabs.release" => TabsRelease {
        tab_id: Option<TabId>,
    } -> "{ released: number }",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: Usual, effect: NoEffect, engines: Any, awaits: None,
            ignores: None,
        };

    /// Makes an HTTP request and follows its redirects. An error status is a result.
    Script "fetch" => Fetch {
        url: String,
        /// `extension`: from the supervisor, with no cookies. `session`: from the supervisor, with the session's cookies.
        /// `page`: by the page's own `fetch`, under CORS.
        r#as: Option<FetchAs>,
        init: Option<FetchInit>,
        /// Sending it twice does no harm, so its job may be retried whatever its method.
        idempotent: Option<bool>,
        /// More redirects than this (20 at most) are an error. With 0, a redirect is the result.
        max_redirects: Option<u32>,
        /// With `session`: which of a test's further contexts has the cookies.
        context_id: Option<u32>,
        /// Write the body to this path under `/scratch/` or `/artifacts/`.
        save_to: Option<String>,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
        document_id: Option<String>,
        expected_url: Option<String>,
    } -> "Fetched",
        |call| Traits {
            tab: WebPage.of(call.tab_id).filter(|_| call.r#as == Some(FetchAs::Page)),
            deadline: if call.save_to.is_some() { Transfer } else { Request },
            effect: match call.init.as_ref().and_then(|init| init.method) {
                None | Some(HttpMethod::Get | HttpMethod::Head) => NoEffect,
                Some(_) => Writes,
            },
            engines: if call.r#as == Some(FetchAs::Page) { Scripting } else { Any },
            awaits: Some(format!("{:.200}", call.url)), ignores: unused::of_fetch(call),
        };

    /// Sends an allow-listed DevTools command to a tab, or reads the tab's events.
    Script "cdp" => Cdp {
        method: Option<String>,
        params: Option<Json>,
        /// Default `send`.
        action: Option<CdpAction>,
        /// With `events`: empty the buffer after reading it.
        clear: Option<bool>,
        tab_id: Option<TabId>,
        /// An id from `targets`, in place of `tabId`.
        target_id: Option<String>,
    } -> "any",
        |call| Traits {
            tab: WebPage.of(call.tab_id).filter(|_| call.target_id.is_none() && call.action != Some(CdpAction::Targets)),
            deadline: DevTools,
            effect: Effect::of_command(call.method.as_deref().unwrap_or_default(), call.params.as_ref()),
            engines: Rendering, awaits: call.method.as_ref().map(|method| format!("{method:.80}")),
            ignores: unused::of_cdp(call),
        };

    /// Saves a URL, with the session's cookies, or given bytes under `/artifacts`.
    Script "download" => Download {
        /// http, https or `data:`.
        url: Option<String>,
        /// In place of `url`.
        base64: Option<String>,
        /// The type that is expected, which names a file that has no other name.
        mime_type: Option<String>,
        filename: Option<String>,
    } -> "Downloaded",
        |call| Traits {
            tab: None, deadline: Transfer, effect: NoEffect, engines: Any,
            awaits: call.url.as_ref().map(|url| format!("{url:.200}")), ignores: unused::of_download(call),
        };

    /// Takes a picture of a tab.
    Script "screenshot" => Screenshot {
        tab_id: Option<TabId>,
        /// Default `png`.
        format: Option<ImageFormat>,
        /// For JPEG, from 0 to 100 (default 90).
        quality: Option<u32>,
        /// The whole page, not only the viewport.
        full_page: Option<bool>,
        /// An area, in CSS pixels from the top left of the page.
        clip: Option<Clip>,
        /// With `fullPage` or `clip`, on a dense screen: one pixel for each CSS pixel.
        css_pixels: Option<bool>,
        /// Write the picture to this path under `/scratch/` or `/artifacts/`.
        save_to: Option<String>,
    } -> "Picture",
        |call| Traits {
            tab: AnyPage.of(call.tab_id), deadline: Slow, effect: Reads, engines: Rendering, awaits: None,
            ignores: unused::of_screenshot(call),
        };

    /// Puts one of the job's files into a file input, or drops it on an element.
    Script "upload" => Upload {
        path: String,
        /// Default: the first file input.
        selector: Option<String>,
        /// `auto` (the default) tries an input, then a drop.
        method: Option<UploadMethod>,
        filename: Option<String>,
        mime_type: Option<String>,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
        document_id: Option<String>,
        expected_url: Option<String>,
    } -> "Uploaded",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: Long, effect: Acts, engines: Rendering, awaits: None, ignores: None,
        };

    /// Adds jobs to the run once this attempt has completed.
    Facade "enqueue" => Enqueue {
        /// An array of URLs and input objects.
        inputs: Json,
        label: Option<String>,
        /// An object.
        user_data: Option<Json>,
        unique_key: Option<String>,
        /// Which links of the page `from` are followed. The others are counted.
        strategy: Option<LinkStrategy>,
        from: Option<String>,
    } -> "null",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Says where the job's page can be read without loading it again.
    Facade "enqueue.source" => EnqueueSource {} -> "{ shown: 'own' | 'other' | null, fetchedUrl: string | null }",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Ends the attempt with `SCRIPT_TIMEOUT` unless the call is abandoned within `timeoutMs`. It stops a step that
    /// never yields to the guest's own timer.
    Facade "step.deadline" => StepDeadline {
        message: String,
        step: String,
    } -> "never",
        |_| Traits {
            tab: None, deadline: OwnWait, effect: NoEffect, engines: Any, awaits: Some("a step to end".into()),
            ignores: None,
        };

    /// Tells `tabwarden test` how its job is getting on, and resolves when the job is to go on.
    Facade "test.report" => TestReport {
        report: Json,
    } -> "null",
        |_| Traits {
            tab: None, deadline: Long, effect: NoEffect, engines: Any, awaits: Some("the tests to end".into()),
            ignores: None,
        };

    /// Keeps a tab's picture and HTML in the job's trace, as they are at a step of a test.
    Facade "test.snapshot" => TestSnapshot {
        test: String,
        title: String,
        /// The script's `file:line`.
        site: Option<String>,
        error: Option<String>,
        tab_id: Option<TabId>,
    } -> "null",
        |call| Traits {
            tab: Prepare.of(call.tab_id), deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None,
        };

    /// A file's content as UTF-8 text, or as base64.
    Facade "fs.read" => FsRead {
        path: String,
        binary: Option<bool>,
    } -> "string",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Writes `text` or `base64`, making folders as needed.
    Facade "fs.write" => FsWrite {
        path: String,
        text: Option<String>,
        base64: Option<String>,
        append: Option<bool>,
    } -> "{ ok: true, path: string, bytes: number }",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Every path below a folder, sorted.
    Facade "fs.list" => FsList {
        path: String,
        /// Only what is right inside it.
        shallow: Option<bool>,
    } -> "string[]",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// A file's size and kind.
    Facade "fs.stat" => FsStat {
        path: String,
    } -> "{ size: number, isFile: boolean, isDirectory: boolean }",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Makes a folder and its parents.
    Facade "fs.mkdir" => FsMkdir {
        path: String,
    } -> "{ ok: true }",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Removes a file, or a folder with all in it.
    Facade "fs.remove" => FsRemove {
        path: String,
    } -> "{ ok: true }",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Loads `url`, or moves by `delta` in the history, or with neither reloads; then waits for `until`.
    /// `response` is null for the same document, a blank page, or no such history entry.
    Facade "page.navigate" => PageNavigate {
        url: Option<String>,
        delta: Option<i32>,
        referer: Option<String>,
        until: LoadState,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
    } -> "{ tabId: number, response: { requestId: string, url: string, status: number, statusText: string, headers: object } | null }",
        |call| Traits {
            tab: if call.url.is_some() { Replace } else { AnyPage }.of(call.tab_id), deadline: OwnWait,
            engines: if call.url.as_ref().is_some_and(|url| url.starts_with("data:")) { Rendering } else { Any },
            effect: NoEffect, awaits: call.url.as_ref().map(|url| format!("{url:.200}")), ignores: None,
        };

    /// Waits for the end of a download that a page began, and gives its path under `/scratch`.
    /// With `saveTo`, it is copied there, and that is the path.
    Facade "page.download" => PageDownload {
        download_id: String,
        tab_id: TabId,
        save_to: Option<String>,
    } -> "{ path: string, bytes: number }",
        |_| Traits { tab: None, deadline: Transfer, effect: NoEffect, engines: Rendering, awaits: None, ignores: None };

    /// Clears the session's cookies if asked, then sets the given ones, and gives all that there are.
    Facade "context.cookies" => ContextCookies {
        /// Give only those that would be sent to one of these.
        urls: Option<Vec<String>>,
        clear: Option<bool>,
        set: Option<Vec<Cookie>>,
        context_id: Option<u32>,
    } -> "Cookie[]",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// The session's cookies, and the local storage of each origin that it has visited.
    Facade "context.state" => ContextState {
        /// Also their IndexedDB databases.
        with_databases: Option<bool>,
        context_id: Option<u32>,
    } -> "StorageState",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Gives the job a further context, with this emulation over the run's, and `state` in place of its profile.
    Facade "context.open" => ContextOpen {
        user_agent: Option<String>,
        locale: Option<String>,
        timezone: Option<String>,
        viewport: Option<Viewport>,
        features: Option<ContextFeatures>,
        state: Option<Json>,
    } -> "number",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Rendering, awaits: None, ignores: None };

    /// Opens and leases a blank tab.
    Facade "context.newPage" => ContextNewPage {
        context_id: Option<u32>,
    } -> "number",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };

    /// Disposes of a further context.
    Facade "context.close" => ContextClose {
        context_id: u32,
    } -> "null",
        |_| Traits { tab: None, deadline: Usual, effect: NoEffect, engines: Any, awaits: None, ignores: None };
}}

calls! {
/// The calls that a page's back end answers alone.
PageCall {
    /// Runs code in a page, and gives its value as JSON data.
    Script "eval" => Eval {
        /// The body of an async function.
        code: Option<String>,
        /// Another name for `code`.
        source: Option<String>,
        /// `MAIN` (the default) is the page's own heap; the other names select one that shares only its DOM.
        world: Option<World>,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
        /// Fail with `TARGET_CHANGED` unless the frame shows this document.
        document_id: Option<String>,
        /// Fail with `TARGET_CHANGED` unless the frame is at this URL.
        expected_url: Option<String>,
    } -> "Evaluated",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: Usual, effect: RunsCode, engines: Any, awaits: None,
            ignores: unused::of_eval(call),
        };

    /// Waits in a page, through navigations, for code to give a truthy value, for a selector or for text.
    Script "waitFor" => WaitFor {
        /// The body of an async function. A throw counts as "not yet".
        code: Option<String>,
        selector: Option<String>,
        /// A case-sensitive part of the body's text.
        text: Option<String>,
        /// How often `code` runs, from 50 to 5000 (default 500). Selectors and text are also checked on each change.
        poll_ms: Option<Millis>,
        /// How long the value must stay the same, up to 15000.
        stable_ms: Option<Millis>,
        world: Option<World>,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
        document_id: Option<String>,
        expected_url: Option<String>,
    } -> "Waited",
        |call| Traits {
            tab: WebPage.of(call.tab_id), deadline: BoundedWait, effect: Reads, engines: Any,
            awaits: call.selector.as_ref().map(|selector| format!("'{selector:.200}'")),
            ignores: unused::of_wait(call),
        };

    /// Runs an operation of an in-page library, in a world that neither the page nor `eval` can reach.
    /// The operation keeps `timeoutMs` itself, so that its error can say what it was waiting for.
    Facade "dom.call" => DomCall {
        library: Library,
        op: String,
        args: Option<Json>,
        /// Nodes of the frame's document, which the operation gets as `call.nodes`.
        nodes: Option<Vec<NodeId>>,
        /// The operation returns an array of nodes. `value` names each, with the frame that it owns, if any.
        returns_nodes: Option<bool>,
        /// Start again in the next document if this one goes away; otherwise that is `TARGET_CHANGED`.
        repeat: Option<bool>,
        /// Completes "waiting for …" in the error for a page that does not answer.
        what: Option<String>,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
        document_id: Option<String>,
    } -> "{ tabId: number, documentId: string, value: any | { nodeId: number, frameId: number | null }[] }",
        |call| Traits {
            tab: match call.library {
                Library::Dollar | Library::DollarMotion => WebPage.of(call.tab_id),
                _ => AnyPage.of(call.tab_id),
            },
            deadline: OwnWait, effect: Effect::of_operation(&call.op),
            engines: Engines::of_operation(call.library, &call.op),
            awaits: call.what.as_ref().map(|what| format!("{what:.300}")), ignores: None,
        };

    /// Calls `function(args, nodes, call)` in the page's own world, which may be blank. With `repeat`, `call` has
    /// `timeoutMs` and `cancelled`. The value is copied as `eval` copies it, and a throw is `EVAL_FAILED`.
    Facade "dom.evaluate" => DomEvaluate {
        /// Source text. No CSP applies to compiling it.
        function: String,
        args: Option<Json>,
        nodes: Option<Vec<NodeId>>,
        repeat: Option<bool>,
        what: Option<String>,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
        document_id: Option<String>,
    } -> "{ tabId: number, documentId: string, value: any }",
        |call| Traits {
            tab: AnyPage.of(call.tab_id), deadline: if call.repeat == Some(true) { OwnWait } else { Slow },
            effect: if call.repeat == Some(true) { Reads } else { RunsCode }, engines: Any,
            awaits: call.what.as_ref().map(|what| format!("{what:.300}")), ignores: None,
        };

    /// For the html engine: the text of each style sheet, or null for one that a browser would go without.
    Facade "dom.styles" => DomStyles {
        urls: Vec<String>,
        tab_id: TabId,
    } -> "(string | null)[]",
        |call| Traits {
            tab: AnyPage.of(Some(call.tab_id)), deadline: Slow, effect: NoEffect, engines: Any,
            awaits: Some("the page's style sheets".into()), ignores: None,
        };

    /// The element that holds a frame, in its parent frame.
    Facade "dom.frameOwner" => DomFrameOwner {
        tab_id: Option<TabId>,
        frame_id: FrameId,
    } -> "{ parentFrameId: number, nodeId: number }",
        |call| Traits {
            tab: AnyPage.of(call.tab_id), deadline: Usual, effect: NoEffect, engines: Scripting, awaits: None,
            ignores: None,
        };

    /// Starts a tab's `PageEvent`s, and replaces the set of its optional ones. The default tab is made if need be,
    /// but loads `input.url` only with `load`.
    Facade "page.watch" => PageWatch {
        tab_id: Option<TabId>,
        kinds: Vec<Watch>,
        load: Option<bool>,
    } -> "{ tabId: number, frames: FrameState[], viewport: `${number}x${number}` }",
        |call| Traits {
            tab: if call.load == Some(true) { AnyPage } else { Prepare }.of(call.tab_id), deadline: Usual,
            effect: NoEffect, engines: Engines::of_watches(&call.kinds),
            awaits: (call.load == Some(true)).then(|| "its page to load".into()), ignores: None,
        };

    /// Waits until a frame has no navigation under way and its document has reached `until`.
    Facade "page.loaded" => PageLoaded {
        until: LoadState,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
    } -> "null",
        |call| Traits {
            tab: AnyPage.of(call.tab_id), deadline: OwnWait, effect: NoEffect, engines: Any, awaits: None,
            ignores: None,
        };

    /// Sends allow-listed DevTools commands together, to the process of `frameId`. None is sent after the deadline.
    Facade "page.send" => PageSend {
        commands: Vec<Command>,
        /// Then wait until any navigation that the commands began has committed or failed.
        settle: Option<bool>,
        tab_id: Option<TabId>,
        frame_id: Option<FrameId>,
    } -> "any[]",
        |call| Traits {
            tab: AnyPage.of(call.tab_id), deadline: Slow, effect: Effect::of_commands(&call.commands),
            engines: Engines::of_commands(&call.commands), awaits: None, ignores: None,
        };

    /// Changes a tab, its frames and its later popups until the lease ends. The default tab is not loaded by it.
    Facade "page.configure" => PageConfigure {
        /// Added to the scripts that run before any of a document's own.
        init_script: Option<String>,
        viewport: Option<Viewport>,
        /// Replaces the headers that are added to each request.
        headers: Option<Headers>,
        geolocation: Option<Geolocation>,
        offline: Option<bool>,
        /// Replaces those of the tab's whole context.
        permissions: Option<Vec<Grant>>,
        tab_id: Option<TabId>,
    } -> "null",
        |call| Traits {
            tab: Prepare.of(call.tab_id), deadline: Usual, effect: NoEffect, engines: Engines::of_configuration(call),
            awaits: None, ignores: None,
        };

    /// Answers a `route` event.
    Facade "page.route" => PageRoute {
        tab_id: TabId,
        route_id: String,
        answer: RouteAnswer,
    } -> "null",
        |call| Traits {
            tab: Prepare.of(Some(call.tab_id)), deadline: Usual, effect: NoEffect, engines: Scripting, awaits: None,
            ignores: None,
        };

    /// Prints a tab, with the parameters of `Page.printToPDF`.
    Facade "page.pdf" => PagePdf {
        params: Option<Json>,
        tab_id: Option<TabId>,
    } -> "{ base64: string }",
        |call| Traits {
            tab: AnyPage.of(call.tab_id), deadline: Slow, effect: Reads, engines: Rendering, awaits: None,
            ignores: None,
        };
}}
