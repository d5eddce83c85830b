// Implemented in src/runtime/native.rs. Its strings must be well formed.

export interface Failure {
  code: string;
  message: string;
  /** The user's `file:line`. */
  site?: string;
}

export interface Ending {
  /** JSON text, as is `pages`. */
  result?: string;
  pages?: string;
  failure?: Failure;
}

/** What a specifier means: see `Kind` in src/script/mod.rs. */
export interface Target {
  kind: 'module' | 'commonJs' | 'mixed' | 'json' | 'own' | 'node' | 'lacking' | 'empty';
  name: string;
}

declare const native: {
  /** The exports of the module at this path under `js/`, which is evaluated first if need be. */
  require(path: string): any;
  /** Runs non-strict code whose stack frames are named `label`. */
  evaluate(source: string, label: string): any;
  /** The innermost `file:line` of a stack trace that the user wrote. */
  locate(stack: string): string | undefined;
  /** The exports of one of the script's ES modules, which is evaluated first if need be. */
  exportsOf(name: string): any;
  /** One of the script's CommonJS files, compiled. */
  factory(name: string): (scope: object) => Function;
  /** Throws `MODULE_NOT_FOUND`. */
  resolve(importer: string, specifier: string): Target;
  /** Where the guest sees the script's file of this name. */
  pathOf(name: string): string;
  /** The text of the script's file at this path, if there is one. */
  sourceOf(path: string): string | undefined;
  /** Throws in a template, where nothing that belongs to a job can be had. */
  needJob(): void;
  random(): number;
  /** `JSON.stringify`. `what` names the value if it is too large. */
  toJson(value: unknown, what: string): string | undefined;
  /** Sends a call, and gives its id. */
  call(op: string, params: string, site: string | undefined): number;
  /** Sends a call, and blocks until its reply, which it gives or throws. */
  callAndWait(op: string, params: string, site: string | undefined): any;
  abandon(id: number): void;
  /** Sends a `Notice`, given as JSON text. */
  notify(notice: string): void;
  /** Writes a console line, and says whether there is room for more. */
  print(level: string, text: string): boolean;
  /** Sets a timer, or without a delay clears it. */
  setTimer(id: number, delayMs: number | undefined): void;
  /** The reason of the earliest rejection that has no handler, if there is one. */
  unhandled(): [] | [unknown];
  /** Ends the job. Only the first call counts. */
  finish(ending: Ending): void;
};
export default native;
