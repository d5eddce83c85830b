// Follows a service's edges from its first step to TERMINATE.
import { fault, syscall } from '../core/supervisor.js';
import { compileStep, timeoutMessage } from '../dollar/step-script.js';
import { pause, Tab } from '../dollar/tab.js';
import { PageRecords, stamp } from './pages.js';

/**
 * @typedef {object} Step
 * @property {string} id
 * @property {string | null} name
 * @property {string} script
 * @property {string | null} condition
 * @property {string} onSuccess
 * @property {string} onFailure
 * @property {number} maxIterations
 *
 * @typedef {object} Config
 * @property {number} timeoutMs
 * @property {number} maxStepIterations
 * @property {boolean} capturePages
 * @property {number} maxPagesCaptured
 * @property {number} maxPagesBytes
 *
 * @typedef {{ steps: Step[], config: Config, required: { key: string, needsItems: boolean }[] }} Service
 */

const TERMINATE = 'TERMINATE';
const QUIET_MS = 2000;
const CONDITION_TRIES = 3;

/** How long the step's own timer has to fire before the supervisor kills the guest. */
const KILL_GRACE_MS = 1000;

/**
 * What a result says went wrong, if it says so.
 * @param {any} result
 * @returns {string | undefined}
 */
export function failureIn(result) {
  if (typeof result?.error === 'string' && result.error) return result.error;
  return result?.failed === true ? '{ failed: true }' : undefined;
}

/** @param {any} result */
function isNotReady(result) {
  const unfinished = ['done', 'ready', 'complete', 'finished', 'responseReady'].some(key => result?.[key] === false);
  return unfinished || result?.generating === true || result?.loading === true;
}

/** @param {Step} step */
const labelOf = ({ id, name }) => (name ? `step ${id} '${name}'` : `step ${id}`);

export class Walk {
  #service;
  #tab;
  /** @type {{ input: unknown, stepResults: Record<string, unknown>, lastResult: unknown }} */
  #variables;

  /**
   * @param {Service} service
   * @param {Record<string, unknown>} input
   */
  constructor(service, input) {
    this.#service = service;
    this.pages = service.config.capturePages ? new PageRecords(service.config) : undefined;
    this.#tab = new Tab(undefined, this.pages);
    this.#variables = { input, stepResults: Object.create(null), lastResult: null };
  }

  /** Resolves to the result of the last script that ran. */
  async run() {
    const { steps, config } = this.#service;
    // Compiled first, so that a syntax error comes before any side effect.
    const nodes = new Map(
      steps.map(step => [step.id, { step, run: compileStep(step.script, labelOf(step)), visits: 0 }]),
    );
    // The supervisor opens the default tab on the service's URL at this first call, and judges its status.
    await this.#tab.quiet(QUIET_MS);
    let node = nodes.get(steps[0].id);
    for (let total = 1; node; total++) {
      if (total > config.maxStepIterations) {
        const advice = 'raise config.maxStepIterations if the loop is meant to go on';
        throw fault('STEP_ITERATION_EXCEEDED', `${labelOf(node.step)} would be visit ${total}; ${advice}`);
      }
      node = nodes.get(await this.#visit(node.step, node.run, ++node.visits));
    }
    return this.#variables.lastResult;
  }

  /** Nothing that a script has begun reaches the page after this. */
  stop() {
    this.#tab.revoke();
  }

  /**
   * @param {Step} step
   * @param {ReturnType<typeof compileStep>} run
   * @param {number} visit from 1
   * @returns {Promise<string>} the edge to follow
   */
  async #visit(step, run, visit) {
    const label = labelOf(step);
    if (!step.script.trim()) throw fault('SCRIPT_ERROR', `${label} has no script`);
    if (visit > step.maxIterations || !(await this.#holds(step))) return step.onFailure;

    const result = await this.#execute(run, label);
    const pageId = await this.pages?.record(this.#tab, step.id, 'step_iteration');
    if (pageId) stamp(result, pageId);
    this.#variables.lastResult = this.#variables.stepResults[step.id] = result;

    if (result?.loginRequired === true) throw fault('LOGIN_REQUIRED', `${label} found a login wall; pass --profile`);
    if (failureIn(result)) return step.onFailure;
    if (step.maxIterations === 1 || !isNotReady(result)) return step.onSuccess;
    if (visit < step.maxIterations) return step.id;
    if (step.onFailure !== TERMINATE) return step.onFailure;
    const advice = 'raise its maxIterations, or wait in its script';
    throw fault('POLL_EXHAUSTED', `${label} was not ready after ${visit} visits; ${advice}`);
  }

  /**
   * @param {ReturnType<typeof compileStep>} run
   * @param {string} label
   */
  async #execute(run, label) {
    const { timeoutMs } = this.#service.config;
    const ended = Promise.withResolvers();
    const deadline = { message: timeoutMessage(label, timeoutMs), step: label, timeoutMs: timeoutMs + KILL_GRACE_MS };
    syscall('step.deadline', deadline, { abandonOn: ended.promise }).catch(() => {});
    // The call is sent when the guest next yields, which the script may never do.
    await pause(0);
    const globals = new Set(Object.keys(globalThis));
    try {
      return await run(this.#tab, this.#variables, timeoutMs);
    } catch (error) {
      this.failedStep = label;
      throw error;
    } finally {
      ended.resolve(undefined);
      // An undeclared variable must not carry over to the next step.
      for (const name of Object.keys(globalThis)) if (!globals.has(name)) Reflect.deleteProperty(globalThis, name);
    }
  }

  /** @param {Step} step */
  async #holds(step) {
    if (!step.condition) return true;
    const code = `return !!(\n${step.condition.replace(/;\s*$/, '')}\n)`;
    for (let tries = 1; ; tries++) {
      try {
        await this.#tab.arrived();
        return (await this.#tab.send('eval', { code, world: 'ISOLATED' })).value;
      } catch (/** @type {any} */ error) {
        if (error?.code === 'TARGET_CHANGED' && tries < CONDITION_TRIES) continue;
        if (error?.code !== 'EVAL_FAILED') throw error;
        console.warn(`the condition of ${labelOf(step)} threw, so the step is skipped: ${error.message}`);
        return false;
      }
    }
  }
}
