declare namespace tabwarden {
  interface Tab {
    id: number;
    url: string;
    title: string;
    /** Of the response that brought the page. */
    httpStatus: number | null;
    status: 'loading' | 'complete';
    active: boolean;
    /** Whether it shows an http(s) page, as `eval`, `waitFor`, `cdp` and `upload` need. */
    injectable: boolean;
    windowId: 1; groupId: -1; audible: false; muted: false; discarded: false; pinned: false;
  }

  interface FrameInfo {
    frameId: number;
    /** -1 for the main frame. */
    parentFrameId: number;
    url: string;
    documentId: string;
    documentLifecycle: 'active';
    injectable: boolean;
  }

  interface Evaluated {
    value: any;
    world: 'MAIN' | 'USER_SCRIPT';
    tabId: number; frameId: number; documentId: string;
  }

  interface Waited extends Evaluated {
    waitedMs: number;
    stable: boolean;
    /** With `stableMs`: time ran out, and `value` is the last truthy one. */
    timedOut: boolean;
  }

  interface Fetched {
    ok: boolean; status: number; statusText: string | null;
    /** After redirects. */
    url: string;
    /** By lower-case name. */
    headers: Record<string, string>;
    contentType: string;
    bytes: number;
    /** Decoded as a browser would. With `saveTo`, `path` takes the place of this and of `base64`. */
    text: string;
    /** The encoding that `text` was decoded from. */
    charset: string;
    base64: string;
    path?: string;
    as: 'extension' | 'session' | 'page';
    tabId?: number; documentId?: string;
  }

  interface Downloaded {
    /** Under `/artifacts`, and made unique. */
    path: string;
    bytes: number;
    /** The name that was asked for, cleaned. */
    filename: string | null;
    downloadId: number;
    contentType: string;
    /** Null for bytes that were given. */
    status: number | null;
    /** After redirects. */
    url: string | null;
  }

  interface Picture {
    /** With `saveTo`, `path` takes its place. */
    base64: string;
    path?: string;
    bytes: number; format: 'png' | 'jpeg'; contentType: string; tabId: number;
  }

  interface Uploaded {
    methodUsed: 'input' | 'drop';
    /** The element that got the file. */
    target: string;
    changeDispatched: boolean;
    path: string; filename: string; mimeType: string; bytes: number;
    tabId: number; frameId: number; documentId: string;
    ok: true; op: 'upload'; filesCount: 1; trusted: false; siteAccepted: 'unknown';
  }

  interface Capabilities {
    abi: string;
    limits: { fetchBytes: number; evalChars: number; cdpChars: number; uploadBytes: number };
    userScripts: { available: boolean; reason: string | null };
    debugger: boolean; screenshot: boolean; download: boolean;
    cancellation: string;
  }
}
