// Runs a step service, and puts its outcome in the form in which a job ends.
import { failureOf } from './errors.js';
import { resultJson } from './job.js';
import native from './native.js';

/**
 * @param {unknown} definition
 * @param {Record<string, any>} input
 * @returns {Promise<import('./native.js').Ending>}
 */
export async function run(definition, input) {
  const { result, error, pages } = await native.require('steps/index.js').runService(definition, input);
  return {
    result: resultJson(result),
    pages: native.toJson(pages ?? undefined, 'the page records'),
    failure: error ? { ...failureOf(error), site: error.site } : undefined,
  };
}
