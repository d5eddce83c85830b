// What a spec of `tabwarden test` imports.

declare namespace tabwarden {
  interface Fixtures {
    page: Page;
    context: typeof globalThis.context;
    /** It has cookies of its own, and starts no browser. */
    request: Page['request'];
    baseURL: string | undefined;
    browserName: 'chromium';
  }

  interface TestInfo {
    title: string;
    titlePath: string[];
    file: string;
    /** 0 on the first try. */
    retry: number;
    status: 'passed' | 'failed' | 'timedOut' | 'skipped';
    expectedStatus: 'passed' | 'failed' | 'skipped';
    annotations: { type: string; description?: string }[];
    timeout: number;
    setTimeout(ms: number): void;
    /** A path under `/artifacts`. */
    outputPath(...names: string[]): string;
    attach(name: string, what: { body?: string | Uint8Array; path?: string; contentType?: string }): Promise<void>;
  }

  type TestBody<Given> = (fixtures: Given, info: TestInfo) => unknown;
  type Fixture<Value, Given> =
    Value | ((fixtures: Given, use: (value: Value) => Promise<void>, info: TestInfo) => unknown);
  type FixtureOptions = { scope?: 'test' | 'worker'; auto?: boolean; option?: boolean };

  interface Declare<Body> {
    (title: string, body: Body): void;
    (title: string, details: { tag?: string | string[] }, body: Body): void;
  }

  /** Declares a test, or marks the test or the group that it is called in. */
  interface Modifier<Given> extends Declare<TestBody<Given>> {
    (condition?: boolean | ((fixtures: Given) => boolean), reason?: string): void;
  }

  interface Test<Given>
    extends
      Declare<TestBody<Given>>,
      Record<'skip' | 'fixme' | 'fail' | 'slow', Modifier<Given>>,
      Record<'beforeAll' | 'beforeEach' | 'afterEach' | 'afterAll', (body: TestBody<Given>) => void> {
    only: Declare<TestBody<Given>>;
    describe: Declare<() => void> &
      Record<'only' | 'skip' | 'fixme' | 'serial' | 'parallel', Declare<() => void>> & {
        configure(settings: { mode?: 'default' | 'parallel' | 'serial'; retries?: number; timeout?: number }): void;
      };
    step<Result>(title: string, body: () => Result): Promise<Awaited<Result>>;
    info(): TestInfo;
    setTimeout(ms: number): void;
    /** Options, such as `viewport` and `locale`, or values for fixtures. */
    use(options: Record<string, unknown>): void;
    extend<More>(fixtures: {
      [Name in keyof More]: Fixture<More[Name], Given & More> | [Fixture<More[Name], Given & More>, FixtureOptions];
    }): Test<Given & More>;
  }
}
