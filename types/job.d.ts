// The job: its input, its files and the jobs that it adds. For `Buffer` and `process`, install @types/node.

/** The job's row. Cells of a table are text. */
declare var input: Record<string, any>;

/** The values that `--secret` named. They are masked in records, logs and traces. */
declare var secrets: Readonly<Record<string, string>>;

/** Adds jobs to this run, once for each distinct input, if this attempt completes. A URL may be relative. */
declare function enqueue(
  what: tabwarden.Enqueued | tabwarden.Enqueued[] | Set<tabwarden.Enqueued>,
  options?: tabwarden.JobOptions & {
    /** It alone tells the job from others. */
    uniqueKey?: string;
  },
): Promise<void>;

/** Adds a job for each link of this job's page that stays on its host. */
declare function enqueueLinks(options?: tabwarden.LinkOptions): Promise<void>;

/** Markdown, with absolute links, tables and fenced code. `main` leaves out menus and footers. */
declare function toMarkdown(what: tabwarden.Page | tabwarden.Frame | tabwarden.Locator, options?: { main?: boolean }): Promise<string>;
declare function toMarkdown(what: string | { nodeType: number }, options?: { main?: boolean }): string;

/** An error to throw, which asks for another attempt, on the next proxy, within `--retries`. */
declare function retry(why?: string | Error, options?: { afterMs?: number }): Error;

/** Waits for up to 120 s, and gives the milliseconds that it used. */
declare function sleep(ms: number): Promise<number>;

/** The job's files: `/artifacts` is kept, `/scratch` is not, and `/context` can only be read. */
declare var fs: tabwarden.Files;

declare namespace tabwarden {
  /** A URL or an input. Null, and a link to anything but a web page, are left out. */
  type Enqueued = string | Record<string, unknown> | null;

  interface JobOptions {
    /** The new job's `input.label`. One address with two labels is two jobs. */
    label?: string;
    /** Further fields of its `input`, which do not tell it from another job. */
    userData?: Record<string, unknown>;
  }

  interface LinkOptions extends JobOptions {
    /** The links, or elements in or around them. The default is every link. */
    selector?: string;
    /** An address must match one of these, or of `regexps`. */
    globs?: string[];
    regexps?: RegExp[];
    exclude?: (string | RegExp)[];
    strategy?: 'same-hostname' | 'same-origin' | 'same-domain' | 'all';
  }

  type FileData = string | ArrayBuffer | ArrayBufferView | number[] | null;
  type Utf8 = 'utf8' | 'utf-8';
  type Written = { ok: true; path: string; bytes: number };

  interface Files {
    readFile(path: string, encoding?: Utf8 | { encoding?: Utf8 }): Promise<string>;
    readFile(path: string, encoding: 'binary' | null): Promise<number[]>;
    readBytes(path: string): Promise<Uint8Array>;
    /** Makes folders as needed. */
    writeFile(path: string, data: FileData, options?: Utf8 | { encoding?: Utf8; mimeType?: string }): Promise<Written>;
    appendFile(path: string, data: FileData, options?: Utf8 | { encoding?: Utf8 }): Promise<Written>;
    /** Every path below a folder (`/artifacts` by default), whole and sorted. */
    readdir(path?: string, options?: { recursive?: true }): Promise<string[]>;
    stat(path: string): Promise<{ size: number; isFile: boolean; isDirectory: boolean }>;
    exists(path: string): Promise<boolean>;
    mkdir(path: string, options?: { recursive?: true }): Promise<{ ok: true }>;
    /** Removes a file, or a folder with all in it. With `force`, a missing one is no error. */
    remove(path: string, options?: { recursive?: true; force?: boolean }): Promise<{ ok: true }>;
    rm: Files['remove'];
  }
}
