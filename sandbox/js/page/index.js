// The globals `page` and `context`, with Playwright's names and behaviour.

import { BrowserContext } from './context.js';

export const context = new BrowserContext();
export const page = context._defaultPage();
