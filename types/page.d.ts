// `page`, `context` and `expect`: the part of Playwright's API that tabwarden has. Anything else throws UNSUPPORTED.

/** The default tab. It opens on `input.url` at the first call that needs a page, unless that call is `goto`. */
declare var page: tabwarden.Page;
/** The job's browser context: its tabs, cookies and storage. */
declare var context: tabwarden.BrowserContext;
declare var expect: tabwarden.Expect;

declare namespace tabwarden {
  type TextMatch = string | RegExp;
  /** A glob, a RegExp or a function. A relative glob starts from `input.url`. */
  type UrlMatch = TextMatch | ((url: URL) => boolean);
  type LoadState = 'commit' | 'domcontentloaded' | 'load' | 'networkidle';
  type ElementState = 'attached' | 'detached' | 'visible' | 'hidden';
  type Point = { x: number; y: number };
  type Size = { width: number; height: number };
  type HeaderMap = Record<string, string>;
  type FilePayload = { name: string; mimeType?: string; buffer: Uint8Array | string };
  type InputFiles = string | FilePayload | (string | FilePayload)[];
  type Choice = string | ElementHandle | { value?: string; label?: string; index?: number };
  type Unboxed<Arg> = Arg extends JSHandle ? any : Arg;
  /** It runs in the page, and sees none of the script's variables. */
  type PageFunction<Arg, Result> = string | ((arg: Unboxed<Arg>) => Result | Promise<Result>);
  type PageFunctionOn<On, Arg, Result> = string | ((on: On, arg: Unboxed<Arg>) => Result | Promise<Result>);

  /** In milliseconds; 0 leaves only the job's own timeout. */
  type Timeout = { timeout?: number; signal?: AbortSignal };
  type Strict = { strict?: boolean };
  type Navigation = Timeout & { waitUntil?: LoadState };
  /** What it sends does no harm twice, as a search does, so its job may be retried. */
  type Idempotent = { idempotent?: boolean };
  type Action = Timeout & Idempotent & { noWaitAfter?: boolean };
  type Forced = Action & { force?: boolean };
  type Pointed = Forced & { position?: Point; trial?: boolean };
  type Hover = Pointed & { modifiers?: ('Alt' | 'Control' | 'ControlOrMeta' | 'Meta' | 'Shift')[] };
  type Button = { button?: 'left' | 'right' };
  type Delay = { delay?: number };
  type DoubleClick = Hover & Button & Delay & { steps?: number };
  type Click = DoubleClick & { clickCount?: number };
  type Drag = Forced & { sourcePosition?: Point; targetPosition?: Point; trial?: boolean; steps?: number };
  type Filter = { has?: Locator; hasNot?: Locator; hasText?: TextMatch; hasNotText?: TextMatch; visible?: boolean };

  interface RoleOptions {
    name?: TextMatch;
    description?: TextMatch;
    exact?: boolean;
    includeHidden?: boolean;
    level?: number;
    checked?: boolean | 'mixed';
    pressed?: boolean | 'mixed';
    disabled?: boolean;
    expanded?: boolean;
    selected?: boolean;
  }

  interface ScreenshotOptions extends Timeout {
    /** A relative path is under `/artifacts`. */
    path?: string;
    type?: 'png' | 'jpeg';
    quality?: number;
    animations?: 'allow' | 'disabled';
    caret?: 'hide' | 'initial';
    mask?: Locator[];
    maskColor?: string;
    scale?: 'css' | 'device';
    style?: string;
  }

  interface PdfOptions {
    path?: string;
    format?: string;
    width?: string | number;
    height?: string | number;
    margin?: Partial<Record<'top' | 'right' | 'bottom' | 'left', string | number>>;
    landscape?: boolean;
    scale?: number;
    pageRanges?: string;
    printBackground?: boolean;
    preferCSSPageSize?: boolean;
    displayHeaderFooter?: boolean;
    headerTemplate?: string;
    footerTemplate?: string;
    tagged?: boolean;
    outline?: boolean;
  }

  interface Finders {
    /** CSS, which sees into open shadow roots; XPath; or `text=`, `role=` and the like, joined by `>>`. */
    locator(selector: string | Locator, options?: Filter): Locator;
    frameLocator(selector: string): FrameLocator;
    getByRole(role: string, options?: RoleOptions): Locator;
    getByText(text: TextMatch, options?: { exact?: boolean }): Locator;
    getByLabel(text: TextMatch, options?: { exact?: boolean }): Locator;
    getByPlaceholder(text: TextMatch, options?: { exact?: boolean }): Locator;
    getByAltText(text: TextMatch, options?: { exact?: boolean }): Locator;
    getByTitle(text: TextMatch, options?: { exact?: boolean }): Locator;
    getByTestId(testId: TextMatch): Locator;
  }

  /** `More` is added to each call's options. */
  interface ElementCalls<More = {}> {
    click(options?: Click & More): Promise<void>;
    dblclick(options?: DoubleClick & More): Promise<void>;
    hover(options?: Hover & More): Promise<void>;
    /** It needs a context with `hasTouch`. */
    tap(options?: Hover & More): Promise<void>;
    check(options?: Pointed & More): Promise<void>;
    uncheck(options?: Pointed & More): Promise<void>;
    setChecked(checked: boolean, options?: Pointed & More): Promise<void>;
    fill(value: string, options?: Forced & More): Promise<void>;
    press(key: string, options?: Action & Delay & More): Promise<void>;
    type(text: string, options?: Action & Delay & More): Promise<void>;
    focus(options?: Timeout & More): Promise<void>;
    selectOption(values: Choice | Choice[] | null, options?: Forced & More): Promise<string[]>;
    setInputFiles(files: InputFiles, options?: Action & More): Promise<void>;
    dispatchEvent(type: string, eventInit?: object, options?: Timeout & More): Promise<void>;
    textContent(options?: Timeout & More): Promise<string | null>;
    innerText(options?: Timeout & More): Promise<string>;
    innerHTML(options?: Timeout & More): Promise<string>;
    inputValue(options?: Timeout & More): Promise<string>;
    getAttribute(name: string, options?: Timeout & More): Promise<string | null>;
    isChecked(options?: Timeout & More): Promise<boolean>;
    isEnabled(options?: Timeout & More): Promise<boolean>;
    isDisabled(options?: Timeout & More): Promise<boolean>;
    isEditable(options?: Timeout & More): Promise<boolean>;
    /** Answers at once. A `timeout` is `BAD_INPUT`, except in a spec, which ignores it as Playwright does. */
    isVisible(options?: Timeout & More): Promise<boolean>;
    isHidden(options?: Timeout & More): Promise<boolean>;
  }

  type BySelector = {
    [Name in keyof ElementCalls]: (
      selector: string,
      ...args: Parameters<ElementCalls<Strict>[Name]>
    ) => ReturnType<ElementCalls[Name]>;
  };

  interface OnElement extends ElementCalls {
    selectText(options?: Forced): Promise<void>;
    scrollIntoViewIfNeeded(options?: Timeout): Promise<void>;
    boundingBox(options?: Timeout): Promise<(Point & Size) | null>;
    screenshot(options?: ScreenshotOptions): Promise<Buffer>;
  }

  /** Describes elements, and finds them anew for each call. A call for one element fails if several match. */
  interface Locator extends Finders, OnElement {
    filter(options?: Filter): Locator;
    visible(): Locator;
    first(): Locator;
    last(): Locator;
    nth(index: number): Locator;
    and(locator: Locator): Locator;
    or(locator: Locator): Locator;
    describe(description: string): Locator;
    description(): string | null;
    contentFrame(): FrameLocator;
    page(): Page;
    /** It does not wait; nor do `all`, `allTextContents`, `allInnerTexts` and `evaluateAll`. */
    count(): Promise<number>;
    all(): Promise<Locator[]>;
    allTextContents(): Promise<string[]>;
    allInnerTexts(): Promise<string[]>;
    waitFor(options?: Timeout & { state?: ElementState }): Promise<void>;
    elementHandle(options?: Timeout): Promise<ElementHandle>;
    elementHandles(): Promise<ElementHandle[]>;
    evaluate<Result, Arg>(run: PageFunctionOn<any, Arg, Result>, arg?: Arg, options?: Timeout): Promise<Result>;
    evaluateHandle<Arg>(run: PageFunctionOn<any, Arg, unknown>, arg?: Arg, options?: Timeout): Promise<JSHandle>;
    evaluateAll<Result, Arg>(run: PageFunctionOn<any[], Arg, Result>, arg?: Arg): Promise<Result>;
    clear(options?: Forced): Promise<void>;
    pressSequentially(text: string, options?: Action & Delay): Promise<void>;
    blur(options?: Timeout): Promise<void>;
    dragTo(target: Locator, options?: Drag): Promise<void>;
    ariaSnapshot(options?: Timeout): Promise<string>;
  }

  interface FrameLocator extends Finders {
    owner(): Locator;
    first(): FrameLocator;
    last(): FrameLocator;
    nth(index: number): FrameLocator;
  }

  interface JSHandle {
    asElement(): ElementHandle | null;
    evaluate<Result, Arg>(run: PageFunctionOn<any, Arg, Result>, arg?: Arg): Promise<Result>;
    evaluateHandle<Arg>(run: PageFunctionOn<any, Arg, unknown>, arg?: Arg): Promise<JSHandle>;
    getProperty(name: string): Promise<JSHandle>;
    getProperties(): Promise<Map<string, JSHandle>>;
    jsonValue(): Promise<any>;
    dispose(): Promise<void>;
  }

  interface Selecting {
    $(selector: string): Promise<ElementHandle | null>;
    $$(selector: string): Promise<ElementHandle[]>;
    $eval<Result, Arg>(selector: string, run: PageFunctionOn<any, Arg, Result>, arg?: Arg): Promise<Result>;
    $$eval<Result, Arg>(selector: string, run: PageFunctionOn<any[], Arg, Result>, arg?: Arg): Promise<Result>;
    waitForSelector(
      selector: string,
      options?: Timeout & Strict & { state?: 'attached' | 'visible' },
    ): Promise<ElementHandle>;
    waitForSelector(
      selector: string,
      options: Timeout & Strict & { state: ElementState },
    ): Promise<ElementHandle | null>;
  }

  interface ElementHandle extends JSHandle, OnElement, Selecting {
    ownerFrame(): Promise<Frame>;
    contentFrame(): Promise<Frame | null>;
    waitForElementState(
      state: 'visible' | 'hidden' | 'stable' | 'enabled' | 'disabled' | 'editable',
      options?: Timeout,
    ): Promise<void>;
  }

  interface FrameCalls extends Finders, Selecting, BySelector {
    /** An error status is a result. A relative URL starts from `input.url`. */
    goto(url: string, options?: Navigation & { referer?: string }): Promise<Response | null>;
    url(): string;
    title(): Promise<string>;
    content(): Promise<string>;
    setContent(html: string, options?: Navigation): Promise<void>;
    evaluate<Result, Arg>(run: PageFunction<Arg, Result>, arg?: Arg): Promise<Result>;
    evaluateHandle<Arg>(run: PageFunction<Arg, unknown>, arg?: Arg): Promise<JSHandle>;
    dragAndDrop(source: string, target: string, options?: Drag & Strict): Promise<void>;
    addScriptTag(options: { url?: string; path?: string; content?: string; type?: string }): Promise<ElementHandle>;
    addStyleTag(options: { url?: string; path?: string; content?: string }): Promise<ElementHandle>;
    waitForLoadState(state?: LoadState, options?: Timeout): Promise<void>;
    waitForURL(url: UrlMatch, options?: Navigation): Promise<void>;
    waitForNavigation(options?: Navigation & { url?: UrlMatch }): Promise<Response | null>;
    waitForFunction<Arg>(
      run: PageFunction<Arg, unknown>,
      arg?: Arg,
      options?: Timeout & { polling?: number | 'raf' },
    ): Promise<JSHandle>;
    waitForTimeout(timeout: number): Promise<void>;
  }

  interface Frame extends FrameCalls {
    page(): Page;
    name(): string;
    isDetached(): boolean;
    parentFrame(): Frame | null;
    childFrames(): Frame[];
    frameElement(): Promise<ElementHandle>;
  }

  interface SharedEvents {
    request: Request;
    response: Response;
    requestfinished: Request;
    requestfailed: Request;
    console: ConsoleMessage;
    dialog: Dialog;
    download: Download;
  }

  type PageEvents = SharedEvents & { pageerror: Error; filechooser: FileChooser; websocket: WebSocket } & Record<
      'close' | 'crash' | 'domcontentloaded' | 'load' | 'popup',
      Page
    > &
    Record<'frameattached' | 'framedetached' | 'framenavigated', Frame>;

  type ContextEvents = SharedEvents & { close: BrowserContext; page: Page; weberror: { page(): Page; error(): Error } };

  type Predicate<Value> = (value: Value) => boolean | Promise<boolean>;
  type RouteHandler = (route: Route, request: Request) => unknown;

  /** What a page offers for itself, and the context for all pages. */
  interface PageOrContext<Events> {
    on<Name extends keyof Events>(event: Name, listener: (value: Events[Name]) => unknown): this;
    once: this['on'];
    off: this['on'];
    addListener: this['on'];
    prependListener: this['on'];
    removeListener: this['on'];
    removeAllListeners(event?: keyof Events): this;
    listenerCount(event: keyof Events): number;
    waitForEvent<Name extends keyof Events>(
      event: Name,
      options?: Predicate<Events[Name]> | (Timeout & { predicate?: Predicate<Events[Name]> }),
    ): Promise<Events[Name]>;
    route(url: UrlMatch, handler: RouteHandler, options?: { times?: number }): Promise<void>;
    unroute(url: UrlMatch, handler?: RouteHandler): Promise<void>;
    unrouteAll(options?: { behavior?: 'wait' | 'ignoreErrors' | 'default' }): Promise<void>;
    addInitScript<Arg>(
      script: PageFunction<Arg, unknown> | { path?: string; content?: string },
      arg?: Arg,
    ): Promise<void>;
    exposeFunction(name: string, callback: (...args: any[]) => unknown): Promise<void>;
    exposeBinding(
      name: string,
      callback: (source: { context: BrowserContext; page: Page; frame: Frame }, ...args: any[]) => unknown,
    ): Promise<void>;
    setExtraHTTPHeaders(headers: HeaderMap): Promise<void>;
    setDefaultTimeout(timeout: number): void;
    setDefaultNavigationTimeout(timeout: number): void;
    close(options?: { reason?: string }): Promise<void>;
    isClosed(): boolean;
    routeFromHAR(
      har: string,
      options?: { url?: TextMatch; notFound?: 'abort' | 'fallback'; update?: boolean },
    ): Promise<void>;
    readonly request: APIRequestContext;
    readonly clock: Clock;
  }

  interface Page extends FrameCalls, PageOrContext<PageEvents> {
    readonly keyboard: Keyboard;
    readonly mouse: Mouse;
    readonly touchscreen: { tap(x: number, y: number): Promise<void> };
    addLocatorHandler(
      locator: Locator,
      handler: (locator: Locator) => unknown,
      options?: { times?: number; noWaitAfter?: boolean },
    ): Promise<void>;
    removeLocatorHandler(locator: Locator): Promise<void>;
    consoleMessages(): Promise<ConsoleMessage[]>;
    pageErrors(): Promise<Error[]>;
    clearConsoleMessages(): Promise<void>;
    clearPageErrors(): Promise<void>;
    context(): BrowserContext;
    opener(): Promise<Page | null>;
    mainFrame(): Frame;
    frames(): Frame[];
    frame(which: string | { name?: string; url?: UrlMatch }): Frame | null;
    reload(options?: Navigation): Promise<Response | null>;
    goBack(options?: Navigation): Promise<Response | null>;
    goForward(options?: Navigation): Promise<Response | null>;
    waitForRequest(url: TextMatch | Predicate<Request>, options?: Timeout): Promise<Request>;
    waitForResponse(url: TextMatch | Predicate<Response>, options?: Timeout): Promise<Response>;
    bringToFront(): Promise<void>;
    viewportSize(): Size;
    setViewportSize(size: Size): Promise<void>;
    emulateMedia(options?: {
      media?: 'screen' | 'print' | null;
      colorScheme?: 'light' | 'dark' | 'no-preference' | null;
      contrast?: 'no-preference' | 'more' | null;
      forcedColors?: 'active' | 'none' | null;
      reducedMotion?: 'reduce' | 'no-preference' | null;
    }): Promise<void>;
    screenshot(options?: ScreenshotOptions & { fullPage?: boolean; clip?: Point & Size }): Promise<Buffer>;
    pdf(options?: PdfOptions): Promise<Buffer>;
    ariaSnapshot(options?: Timeout): Promise<string>;
  }

  interface BrowserCookie {
    name: string;
    value: string;
    domain: string;
    path: string;
    expires: number;
    httpOnly: boolean;
    secure: boolean;
    sameSite: 'Strict' | 'Lax' | 'None';
    partitionKey?: string;
  }

  interface BrowserContext extends PageOrContext<ContextEvents> {
    pages(): Page[];
    newPage(): Promise<Page>;
    cookies(urls?: string | string[]): Promise<BrowserCookie[]>;
    addCookies(cookies: (Partial<BrowserCookie> & { name: string; value: string; url?: string })[]): Promise<void>;
    clearCookies(options?: { name?: TextMatch; domain?: TextMatch; path?: TextMatch }): Promise<void>;
    grantPermissions(permissions: string[], options?: { origin?: string }): Promise<void>;
    clearPermissions(): Promise<void>;
    setGeolocation(position: { latitude: number; longitude: number; accuracy?: number } | null): Promise<void>;
    setOffline(offline: boolean): Promise<void>;
    newCDPSession(page: Page): Promise<CDPSession>;
    storageState(options?: { path?: string; indexedDB?: boolean }): Promise<{
      cookies: BrowserCookie[];
      origins: { origin: string; localStorage: { name: string; value: string }[] }[];
    }>;
  }

  type Time = number | string | Date;

  interface Clock {
    install(options?: { time?: Time }): Promise<void>;
    fastForward(ticks: number | string): Promise<void>;
    runFor(ticks: number | string): Promise<void>;
    pauseAt(time: Time): Promise<void>;
    resume(): Promise<void>;
    setFixedTime(time: Time): Promise<void>;
    setSystemTime(time: Time): Promise<void>;
  }

  /** Its methods pass the allow-list of `sys.cdp`. */
  interface CDPSession {
    send(method: string, params?: object): Promise<any>;
    on(event: string, listener: (params: any) => unknown): this;
    detach(): Promise<void>;
  }

  interface WebSocket {
    url(): string;
    isClosed(): boolean;
    on(event: 'framesent' | 'framereceived', listener: (frame: { payload: string | Buffer }) => unknown): this;
    on(event: 'close' | 'socketerror', listener: (value: any) => unknown): this;
    waitForEvent(event: string, options?: Predicate<any> | (Timeout & { predicate?: Predicate<any> })): Promise<any>;
  }

  interface Buffer extends Uint8Array {
    toString(encoding?: string): string;
    equals(other: Uint8Array): boolean;
  }

  interface Keyboard {
    down(key: string): Promise<void>;
    up(key: string): Promise<void>;
    press(key: string, options?: Delay & Idempotent): Promise<void>;
    type(text: string, options?: Delay): Promise<void>;
    insertText(text: string): Promise<void>;
  }

  interface Mouse {
    move(x: number, y: number, options?: { steps?: number }): Promise<void>;
    down(options?: Button & { clickCount?: number }): Promise<void>;
    up(options?: Button & { clickCount?: number }): Promise<void>;
    click(x: number, y: number, options?: Button & Delay & { clickCount?: number }): Promise<void>;
    dblclick(x: number, y: number, options?: Button & Delay): Promise<void>;
    wheel(deltaX: number, deltaY: number): Promise<void>;
  }

  interface PageMessage {
    url(): string;
    frame(): Frame;
    headers(): HeaderMap;
    allHeaders(): Promise<HeaderMap>;
    headersArray(): Promise<{ name: string; value: string }[]>;
    headerValue(name: string): Promise<string | null>;
  }

  interface Request extends PageMessage {
    method(): string;
    resourceType(): string;
    isNavigationRequest(): boolean;
    postData(): string | null;
    postDataBuffer(): Buffer | null;
    postDataJSON(): any;
    redirectedFrom(): Request | null;
    redirectedTo(): Request | null;
    failure(): { errorText: string } | null;
    response(): Promise<Response | null>;
    existingResponse(): Response | null;
  }

  interface Answered {
    status(): number;
    statusText(): string;
    ok(): boolean;
    body(): Promise<Buffer>;
    text(): Promise<string>;
    json(): Promise<any>;
  }

  interface Response extends PageMessage, Answered {
    request(): Request;
    headerValues(name: string): Promise<string[]>;
    fromServiceWorker(): boolean;
    finished(): Promise<Error | null>;
  }

  interface APIResponse extends Answered {
    url(): string;
    headers(): HeaderMap;
    headersArray(): { name: string; value: string }[];
    dispose(): Promise<void>;
  }

  interface RequestOptions extends Timeout, Idempotent {
    headers?: HeaderMap;
    params?: string | URLSearchParams | Record<string, string | number | boolean>;
    data?: unknown;
    form?: Record<string, string | number | boolean>;
    multipart?: Record<string, string | number | boolean | FilePayload>;
    failOnStatusCode?: boolean;
    maxRedirects?: number;
  }

  /** HTTP from the supervisor, with the session's cookies and no CORS. */
  interface APIRequestContext extends Record<
    'get' | 'head' | 'post' | 'put' | 'patch' | 'delete',
    (url: string, options?: RequestOptions) => Promise<APIResponse>
  > {
    fetch(url: string | Request, options?: RequestOptions & { method?: string }): Promise<APIResponse>;
    storageState: BrowserContext['storageState'];
    dispose(): Promise<void>;
  }

  type Overrides = { url?: string; method?: string; headers?: Record<string, string | undefined>; postData?: unknown };

  interface Route {
    request(): Request;
    abort(errorCode?: string): Promise<void>;
    /** The request still passes the network guard. */
    continue(options?: Overrides): Promise<void>;
    fallback(options?: Overrides): Promise<void>;
    fetch(options?: Overrides & Timeout): Promise<APIResponse>;
    fulfill(options?: {
      status?: number;
      headers?: HeaderMap;
      contentType?: string;
      body?: string | Uint8Array;
      json?: unknown;
      path?: string;
      response?: APIResponse;
    }): Promise<void>;
  }

  interface Dialog {
    page(): Page;
    type(): string;
    message(): string;
    defaultValue(): string;
    accept(promptText?: string): Promise<void>;
    dismiss(): Promise<void>;
  }

  interface Download {
    page(): Page;
    url(): string;
    suggestedFilename(): string;
    /** A path under `/scratch`, once the download has ended. */
    path(): Promise<string>;
    saveAs(path: string): Promise<void>;
    failure(): Promise<string | null>;
    delete(): Promise<void>;
  }

  interface ConsoleMessage {
    page(): Page;
    type(): string;
    text(): string;
    args(): JSHandle[];
    location(): { url: string; lineNumber: number; columnNumber: number };
    timestamp(): number;
  }

  interface FileChooser {
    page(): Page;
    element(): ElementHandle;
    isMultiple(): boolean;
    setFiles(files: InputFiles, options?: Action): Promise<void>;
  }

  interface ValueMatchers<Done> {
    toBe(expected: unknown): Done;
    toEqual(expected: unknown): Done;
    toStrictEqual(expected: unknown): Done;
    toMatchObject(expected: object): Done;
    toBeDefined(): Done;
    toBeUndefined(): Done;
    toBeNull(): Done;
    toBeNaN(): Done;
    toBeTruthy(): Done;
    toBeFalsy(): Done;
    toBeGreaterThan(expected: number | bigint): Done;
    toBeGreaterThanOrEqual(expected: number | bigint): Done;
    toBeLessThan(expected: number | bigint): Done;
    toBeLessThanOrEqual(expected: number | bigint): Done;
    toBeCloseTo(expected: number, digits?: number): Done;
    toBeInstanceOf(expected: Function): Done;
    toContain(expected: unknown): Done;
    toContainEqual(expected: unknown): Done;
    toHaveLength(expected: number): Done;
    toHaveProperty(keyPath: string | (string | number)[], value?: unknown): Done;
    toMatch(expected: TextMatch): Done;
    toThrow(expected?: unknown): Done;
    toThrowError(expected?: unknown): Done;
  }

  type Cased = Timeout & { ignoreCase?: boolean };
  type Retrying = Timeout & { intervals?: number[] };

  /** Each waits, 5 s unless told otherwise, for the page to agree. */
  interface LocatorMatchers {
    toBeAttached(options?: Timeout & { attached?: boolean }): Promise<void>;
    toBeVisible(options?: Timeout & { visible?: boolean }): Promise<void>;
    toBeHidden(options?: Timeout): Promise<void>;
    toBeEnabled(options?: Timeout & { enabled?: boolean }): Promise<void>;
    toBeDisabled(options?: Timeout): Promise<void>;
    toBeEditable(options?: Timeout & { editable?: boolean }): Promise<void>;
    toBeChecked(options?: Timeout & { checked?: boolean; indeterminate?: boolean }): Promise<void>;
    toBeEmpty(options?: Timeout): Promise<void>;
    toBeFocused(options?: Timeout): Promise<void>;
    toBeInViewport(options?: Timeout & { ratio?: number }): Promise<void>;
    toHaveText(expected: TextMatch | TextMatch[], options?: Cased & { useInnerText?: boolean }): Promise<void>;
    toContainText(expected: TextMatch | TextMatch[], options?: Cased & { useInnerText?: boolean }): Promise<void>;
    toHaveCount(count: number, options?: Timeout): Promise<void>;
    toHaveValue(value: TextMatch, options?: Timeout): Promise<void>;
    toHaveValues(values: TextMatch[], options?: Timeout): Promise<void>;
    toHaveAttribute(name: string, value: TextMatch, options?: Cased): Promise<void>;
    toHaveAttribute(name: string, options?: Timeout): Promise<void>;
    toHaveClass(expected: TextMatch | TextMatch[], options?: Timeout): Promise<void>;
    toContainClass(expected: string | string[], options?: Timeout): Promise<void>;
    toHaveId(id: TextMatch, options?: Timeout): Promise<void>;
    toHaveCSS(name: string, value: TextMatch, options?: Timeout): Promise<void>;
    toHaveJSProperty(name: string, value: unknown, options?: Timeout): Promise<void>;
    toHaveRole(role: string, options?: Timeout): Promise<void>;
    toHaveAccessibleName(name: TextMatch, options?: Cased): Promise<void>;
    toHaveAccessibleDescription(description: TextMatch, options?: Cased): Promise<void>;
    toHaveAccessibleErrorMessage(message: TextMatch, options?: Cased): Promise<void>;
    toMatchAriaSnapshot(expected: string, options?: Timeout): Promise<void>;
  }

  interface PageMatchers extends Pick<LocatorMatchers, 'toMatchAriaSnapshot'> {
    toHaveTitle(title: TextMatch, options?: Timeout): Promise<void>;
    toHaveURL(url: UrlMatch, options?: Cased): Promise<void>;
  }

  type Negatable<Matchers> = Matchers & { not: Matchers };

  type MatchersFor<Subject> = ValueMatchers<void> &
    (Subject extends Locator
      ? LocatorMatchers
      : Subject extends Page
        ? PageMatchers
        : Subject extends APIResponse
          ? { toBeOK(): Promise<void> }
          : Subject extends Function
            ? { toPass(options?: Retrying): Promise<void> }
            : unknown);

  /** Each stands, inside an expected value, for any value of its kind. */
  interface Patterns {
    any(type: Function): any;
    anything(): any;
    arrayContaining(items: unknown[]): any;
    arrayOf(item: unknown): any;
    closeTo(expected: number, digits?: number): any;
    objectContaining(fields: object): any;
    stringContaining(text: string): any;
    stringMatching(pattern: TextMatch): any;
  }

  interface Expect extends Negatable<Patterns> {
    <Subject>(
      subject: Subject,
      message?: string | { message?: string },
    ): Negatable<MatchersFor<Subject>> & Record<'resolves' | 'rejects', Negatable<ValueMatchers<Promise<void>>>>;
    /** A failure lets the script go on, and fails the job when it ends. */
    readonly soft: Expect;
    poll(
      read: () => unknown,
      options?: string | (Retrying & { message?: string }),
    ): Negatable<ValueMatchers<Promise<void>>>;
    configure(options: Timeout & { message?: string; soft?: boolean }): Expect;
    extend(
      matchers: Record<string, (this: { isNot: boolean; timeout: number }, received: any, ...args: any[]) => unknown>,
    ): any;
  }
}
