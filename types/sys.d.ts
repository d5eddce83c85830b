// Generated from the syscall table.

/** The supervisor's calls. Without `tabId`, a call works on the job's own tab. */
declare var sys: tabwarden.Sys;

declare namespace tabwarden {
  interface Sys {
    /** Describes every call, at once. */
    help(): { abi: string; note: string; ops: Record<string, string>; walls: string[] };
    /** What this supervisor offers, and its size limits. */
    capabilities(params?: {
      timeoutMs?: number;
    }): Promise<Capabilities>;
    /** Makes an HTTP request and follows its redirects. An error status is a result. */
    fetch(params: {
      url: string;
      /** `extension`: from the supervisor, with no cookies. `session`: from the supervisor, with the session's cookies. `page`: by the page's own `fetch`, under CORS. */
      as?: 'extension' | 'session' | 'page';
      init?: { method?: string, headers?: Record<string, unknown>, body?: unknown, base64?: string };
      /** Sending it twice does no harm, so its job may be retried whatever its method. */
      idempotent?: boolean;
      /** More redirects than this (20 at most) are an error. With 0, a redirect is the result. */
      maxRedirects?: number;
      /** With `session`: which of a test's further contexts has the cookies. */
      contextId?: number;
      /** Write the body to this path under `/scratch/` or `/artifacts/`. */
      saveTo?: string;
      tabId?: number;
      frameId?: number;
      documentId?: string;
      expectedUrl?: string;
      timeoutMs?: number;
    }): Promise<Fetched>;
    /** Sends an allow-listed DevTools command to a tab, or reads the tab's events. */
    cdp(params?: {
      method?: string;
      params?: any;
      /** Default `send`. */
      action?: 'send' | 'attach' | 'detach' | 'events' | 'targets';
      /** With `events`: empty the buffer after reading it. */
      clear?: boolean;
      tabId?: number;
      /** An id from `targets`, in place of `tabId`. */
      targetId?: string;
      timeoutMs?: number;
    }): Promise<any>;
    /** Saves a URL, with the session's cookies, or given bytes under `/artifacts`. */
    download(params?: {
      /** http, https or `data:`. */
      url?: string;
      /** In place of `url`. */
      base64?: string;
      /** The type that is expected, which names a file that has no other name. */
      mimeType?: string;
      filename?: string;
      timeoutMs?: number;
    }): Promise<Downloaded>;
    /** Takes a picture of a tab. */
    screenshot(params?: {
      tabId?: number;
      /** Default `png`. */
      format?: 'png' | 'jpeg' | 'jpg';
      /** For JPEG, from 0 to 100 (default 90). */
      quality?: number;
      /** The whole page, not only the viewport. */
      fullPage?: boolean;
      /** An area, in CSS pixels from the top left of the page. */
      clip?: { x: number, y: number, width: number, height: number };
      /** With `fullPage` or `clip`, on a dense screen: one pixel for each CSS pixel. */
      cssPixels?: boolean;
      /** Write the picture to this path under `/scratch/` or `/artifacts/`. */
      saveTo?: string;
      timeoutMs?: number;
    }): Promise<Picture>;
    /** Puts one of the job's files into a file input, or drops it on an element. */
    upload(params: {
      path: string;
      /** Default: the first file input. */
      selector?: string;
      /** `auto` (the default) tries an input, then a drop. */
      method?: 'auto' | 'input' | 'drop' | 'cdp';
      filename?: string;
      mimeType?: string;
      tabId?: number;
      frameId?: number;
      documentId?: string;
      expectedUrl?: string;
      timeoutMs?: number;
    }): Promise<Uploaded>;
    /** Runs code in a page, and gives its value as JSON data. */
    eval(params?: {
      /** The body of an async function. */
      code?: string;
      /** Another name for `code`. */
      source?: string;
      /** `MAIN` (the default) is the page's own heap; the other names select one that shares only its DOM. */
      world?: 'MAIN' | 'USER_SCRIPT' | 'USER' | 'ISOLATED';
      tabId?: number;
      frameId?: number;
      /** Fail with `TARGET_CHANGED` unless the frame shows this document. */
      documentId?: string;
      /** Fail with `TARGET_CHANGED` unless the frame is at this URL. */
      expectedUrl?: string;
      timeoutMs?: number;
    }): Promise<Evaluated>;
    /** Waits in a page, through navigations, for code to give a truthy value, for a selector or for text. */
    waitFor(params?: {
      /** The body of an async function. A throw counts as "not yet". */
      code?: string;
      selector?: string;
      /** A case-sensitive part of the body's text. */
      text?: string;
      /** How often `code` runs, from 50 to 5000 (default 500). Selectors and text are also checked on each change. */
      pollMs?: number;
      /** How long the value must stay the same, up to 15000. */
      stableMs?: number;
      world?: 'MAIN' | 'USER_SCRIPT' | 'USER' | 'ISOLATED';
      tabId?: number;
      frameId?: number;
      documentId?: string;
      expectedUrl?: string;
      timeoutMs?: number;
    }): Promise<Waited>;
    tabs: {
      /** The tabs of this session. */
      list(params?: {
        timeoutMs?: number;
      }): Promise<Tab[]>;
      /** One tab's URL, title and state. */
      current(params?: {
        tabId?: number;
        timeoutMs?: number;
      }): Promise<Tab>;
      /** A tab's frames. The main frame has id 0. */
      frames(params?: {
        tabId?: number;
        timeoutMs?: number;
      }): Promise<FrameInfo[]>;
      /** Opens and leases a new tab, and resolves when its page is ready. */
      open(params?: {
        /** http, https or `about:blank` (the default). */
        url?: string;
        /** `false` leaves the active tab as it is. */
        active?: boolean;
        /** Leave the tab open when this execution ends. */
        keep?: boolean;
        timeoutMs?: number;
      }): Promise<Tab>;
      /** Loads a URL in a tab, and resolves when its page is ready. */
      navigate(params: {
        /** http, https or `about:blank`. */
        url: string;
        tabId?: number;
        timeoutMs?: number;
      }): Promise<Tab>;
      /** Reloads a tab, and resolves when its page is ready. */
      reload(params?: {
        tabId?: number;
        bypassCache?: boolean;
        timeoutMs?: number;
      }): Promise<Tab>;
      /** Makes a tab the active one. */
      focus(params?: {
        tabId?: number;
        timeoutMs?: number;
      }): Promise<Tab>;
      /** Closes a tab. */
      close(params?: {
        tabId?: number;
        timeoutMs?: number;
      }): Promise<{ closed: number }>;
      /** Leases a tab, queueing behind the execution that holds it. */
      acquire(params?: {
        tabId?: number;
        timeoutMs?: number;
      }): Promise<Tab>;
      /** Gives up a tab's lease, and cancels this execution's calls on it. */
      release(params?: {
        tabId?: number;
        timeoutMs?: number;
      }): Promise<{ released: number }>;
    };
  }
}
